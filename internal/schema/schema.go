// Package schema binds the statements in .sql files to one counter's Postgres schema.
package schema

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Statements holds SQL by the name on the "-- name: " line above it.
type Statements map[string]string

// Prefix is what stands before a table's name in the given schema.
func Prefix(schema string) string {
	return pgx.Identifier{schema}.Sanitize() + "."
}

// Load reads every file of an embedded folder and makes the replacements, given as old and new pairs.
func Load(files fs.FS, folder string, replacements ...string) (Statements, error) {
	entries, err := fs.ReadDir(files, folder)
	if err != nil {
		return nil, err
	}
	replacer := strings.NewReplacer(replacements...)
	statements := Statements{}
	for _, entry := range entries {
		text, err := fs.ReadFile(files, folder+"/"+entry.Name())
		if err != nil {
			return nil, err
		}
		for _, section := range strings.Split(string(text), "-- name: ")[1:] {
			name, statement, _ := strings.Cut(section, "\n")
			if _, taken := statements[name]; taken {
				return nil, fmt.Errorf("%s: a second statement is named %s", entry.Name(), name)
			}
			statements[name] = replacer.Replace(statement)
		}
	}
	return statements, nil
}
