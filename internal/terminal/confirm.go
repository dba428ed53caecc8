package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

var (
	errDeclined = errors.New("not confirmed, so nothing was changed")
	errNoAnswer = errors.New("no answer, so nothing was changed: pass --yes to go on without being asked")
)

// Confirm asks a question on standard error, unless yes has answered it
// already. It returns nil if the command should go on.
func Confirm(ctx context.Context, question string, yes bool) error {
	if yes {
		return nil
	}
	return ask(ctx, os.Stdin, os.Stderr, question)
}

func ask(ctx context.Context, in io.Reader, out io.Writer, question string) error {
	_, _ = fmt.Fprintf(out, "%s [y/N] ", Text(question))
	answers := make(chan string, 1)
	go func() { // a read cannot be interrupted, so it is left behind when ctx ends
		line, _ := bufio.NewReader(in).ReadString('\n')
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if answer == "" {
		_, _ = fmt.Fprintln(out)
		return errNoAnswer
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errDeclined
	}
	return nil
}
