package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
)

var updateReference = flag.Bool("update-reference", false, "rewrite docs/reference.md from the flags")

const (
	referencePath = "../../docs/reference.md"
	referenceMark = "<!-- go test ./cmd/viewcount -run Reference -update-reference writes the rest. -->\n"
	flagHeader    = "\n| Flag | Default | |\n|---|---|---|\n"
)

func TestReferenceMatchesTheFlags(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	require.NoError(t, err)
	introduction, _, _ := strings.Cut(string(page), referenceMark)
	want := introduction + referenceMark + reference()
	if *updateReference {
		require.NoError(t, os.WriteFile(referencePath, []byte(want), 0o600))
		page = []byte(want)
	}
	require.Equal(t, want, string(page), "run this test with -update-reference")
}

// reference lists each command with its own flags, then the groups of flags that commands share.
func reference() string {
	var page strings.Builder
	groups := map[string][]string{}
	var visit func(*kong.Node)
	visit = func(node *kong.Node) {
		for _, command := range node.Children {
			if !command.Hidden {
				page.WriteString(describeCommand(command, groups))
				visit(command)
			}
		}
	}
	visit(newParser().Model.Node)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&page, "\n## %s flags\n%s%s", name, flagHeader, strings.Join(groups[name], ""))
	}
	return page.String()
}

func describeCommand(command *kong.Node, groups map[string][]string) string {
	usage := []string{command.Path()}
	for _, argument := range command.Positional {
		usage = append(usage, strings.ToUpper(argument.Summary()))
	}
	var own, shared []string
	for _, f := range command.Flags {
		row := describeFlag(f)
		if f.Group == nil {
			own = append(own, row)
			continue
		}
		if name := f.Group.Key; !slices.Contains(groups[name], row) {
			groups[name] = append(groups[name], row)
		}
		shared = append(shared, fmt.Sprintf("[%s](#%s-flags)", f.Group.Key, strings.ReplaceAll(strings.ToLower(f.Group.Key), " ", "-")))
	}
	text := fmt.Sprintf("\n## `%s`\n\n%s", strings.Join(usage, " "), command.Help)
	if slices.Sort(shared); len(shared) > 0 {
		text += " Also takes flags for: " + strings.Join(slices.Compact(shared), ", ") + "."
	}
	if len(own) == 0 {
		return text + "\n"
	}
	return text + "\n" + flagHeader + strings.Join(own, "")
}

func describeFlag(f *kong.Flag) string {
	standard := ""
	if f.Default != "" {
		standard = "`" + f.Default + "`"
	}
	return fmt.Sprintf("| `--%s` | %s | %s |\n", f.Name, standard, strings.ReplaceAll(f.Help, "|", `\|`))
}
