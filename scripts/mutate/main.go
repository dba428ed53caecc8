// Mutate takes each rule of the protocol out of the code in turn, and fails unless a test turns red.
// It changes no file. Run it from the repository's root, with the servers that .ci/run installs:
//
//	go run ./scripts/mutate [PATTERN]
//
// A pattern picks mutations by their names.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	failedTest = regexp.MustCompile(`(?m)^--- FAIL: (\S+)`)
	// Text that a server cannot run fails every test, and proves nothing.
	brokenText = regexp.MustCompile(`SQLSTATE|user_script|Error compiling script|expected \d+ arguments`)
)

func main() {
	if err := run(strings.Join(os.Args[1:], "|")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if output, err := goTest("."); err != nil {
		return fmt.Errorf("the tests fail with no mutation:\n%s", output)
	}
	var failures []error
	tried := 0
	for _, m := range mutations {
		if !wanted.MatchString(m.name) {
			continue
		}
		tried++
		if by, err := m.try(folder); err != nil {
			fmt.Printf("FAILED  %s\n", m.name)
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		} else {
			fmt.Printf("caught  %s: %s\n", m.name, by)
		}
	}
	if tried == 0 {
		return fmt.Errorf("no mutation's name matches %q", pattern)
	}
	fmt.Printf("%d of %d caught\n", tried-len(failures), tried)
	return errors.Join(failures...)
}

// try returns the test that caught the mutation.
func (m mutation) try(folder string) (string, error) {
	text, err := m.apply(".")
	if err != nil {
		return "", err
	}
	mutated, overlay := filepath.Join(folder, "mutated"), filepath.Join(folder, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{m.file: mutated}})
	if err := errors.Join(err, os.WriteFile(mutated, []byte(text), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return "", err
	}
	output, err := goTest(m.tests, "-overlay", overlay)
	switch failed := failedTest.FindStringSubmatch(output); {
	case err == nil:
		return "", errors.New("no test noticed")
	case failed == nil || brokenText.MatchString(output):
		return "", fmt.Errorf("the mutated code does not build or run:\n%s", output)
	default:
		return failed[1], nil
	}
}

// apply returns the mutated file's text.
func (m mutation) apply(root string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(text), m.old); count != 1 {
		return "", fmt.Errorf("%s holds %q %d times, not once: bring scripts/mutate/mutations.go up to date", m.file, m.old, count)
	}
	return strings.Replace(string(text), m.old, m.mutated, 1), nil
}

func goTest(tests string, flags ...string) (string, error) {
	arguments := append([]string{"test", "-tags=full", "-vet=off", "-count=1", "-failfast", "-timeout=2m", "-run", tests}, flags...)
	output, err := exec.Command("go", append(arguments, "./aggregator")...).CombinedOutput()
	return string(output), err
}
