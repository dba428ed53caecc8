package decode

import (
	"slices"

	"github.com/viewcount/viewcount/internal/rules"
)

// filter is what --only asks of one field: that it has one of these values.
type filter struct {
	name   string // folded
	slot   int
	values []string
}

func newFilters(only rules.Only, s *scanner) (filters []filter) {
	for _, condition := range only {
		name := rules.Fold(condition.Field)
		i := slices.IndexFunc(filters, func(f filter) bool { return f.name == name })
		if i < 0 {
			i, filters = len(filters), append(filters, filter{name: name, slot: s.want(name)})
		}
		filters[i].values = append(filters[i].values, condition.Value)
	}
	return filters
}

// admits compares as text: 7 is "7", true is "true", and an absent field is "".
func (f *filter) admits(s *scanner) bool {
	text, _ := s.text(f.slot)
	return slices.ContainsFunc(f.values, func(value string) bool { return string(text) == value })
}
