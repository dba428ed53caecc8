package web

import (
	"context"
	"fmt"
	"net/url"

	"github.com/dustin/go-humanize"
)

// textLength fits the number to its box in whichever font the reader has.
const badgeSVG = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="views: %[2]s">
<title>views: %[2]s</title>
<rect width="%[1]d" height="20" rx="3" fill="#4f46e5"/>
<path d="M3 0h39v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#444b59"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="6" y="14" textLength="31">views</text>
<text x="48" y="14" textLength="%[3]d">%[2]s</text>
</g>
</svg>
`

func (s *Server) badge(ctx context.Context, values url.Values) ([]byte, error) {
	asked, err := items(values, 1)
	if err != nil {
		return nil, err
	}
	counts, err := s.reader.Counts(ctx, values.Get("kind"), asked)
	if err != nil {
		return nil, err
	}
	const labelAndMargins, digitWidth, commaWidth = 54, 7, 4
	number := humanize.Comma(counts[0].Views)
	commas := len(number) / 4
	width := (len(number)-commas)*digitWidth + commas*commaWidth
	return fmt.Appendf(nil, badgeSVG, labelAndMargins+width, number, width), nil
}
