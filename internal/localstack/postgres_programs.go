package localstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	embedded "github.com/fergusstrange/embedded-postgres"
)

const (
	oldestPostgres  = 15
	fetchedPostgres = "18"
)

var (
	fetchable = map[string]embedded.PostgresVersion{"15": embedded.V15, "16": embedded.V16, "17": embedded.V17, "18": embedded.V18}

	// Debian, Red Hat and Homebrew keep the server's programs off the PATH.
	postgresFolders = []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin",
	}

	postgresVersion = regexp.MustCompile(`\(PostgreSQL\) ((\d+)\S*)`)
)

type postgresPrograms struct {
	dir, version, major string
}

// findPostgres looks for programs that the user can run: of the given major version, or of any supported one.
func findPostgres(ctx context.Context, user *syscall.Credential, major string) (postgresPrograms, error) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range postgresFolders {
		matches, _ := filepath.Glob(pattern)
		folders = append(folders, matches...)
	}
	for _, dir := range folders {
		if programs, err := inspectPostgres(ctx, user, dir); err == nil && cmp.Or(major, programs.major) == programs.major {
			return programs, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return postgresPrograms{}, err
	}
	version, known := fetchable[cmp.Or(major, fetchedPostgres)]
	if !known {
		return postgresPrograms{}, fmt.Errorf("its data is from Postgres %s, and is left as it is; "+
			"put that version on the PATH, or use another folder", major)
	}
	cache, err := postgresCache(user)
	if err != nil {
		return postgresPrograms{}, err
	}
	dir, err := fetchPostgres(ctx, cache, version)
	if err != nil {
		return postgresPrograms{}, fmt.Errorf("fetching Postgres %s: %w; install it instead", version, err)
	}
	return inspectPostgres(ctx, user, dir)
}

func inspectPostgres(ctx context.Context, user *syscall.Credential, dir string) (postgresPrograms, error) {
	server, err := exec.LookPath(filepath.Join(dir, "postgres"))
	if err != nil {
		return postgresPrograms{}, err
	}
	if server, err = filepath.EvalSymlinks(server); err != nil {
		return postgresPrograms{}, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(server), "initdb"), "--version")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: user}
	output, err := cmd.CombinedOutput()
	found := postgresVersion.FindStringSubmatch(string(output))
	if found == nil {
		return postgresPrograms{}, errors.Join(fmt.Errorf("%s does not run: %s", cmd.Path, output), err)
	}
	if major, _ := strconv.Atoi(found[2]); major < oldestPostgres {
		return postgresPrograms{}, fmt.Errorf("%s is older than Postgres %d", server, oldestPostgres)
	}
	return postgresPrograms{filepath.Dir(server), found[1], found[2]}, nil
}

// postgresCache is outside root's home, which the server's user could not enter.
func postgresCache(user *syscall.Credential) (string, error) {
	if user != nil {
		return "/var/cache/viewcount", nil
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "viewcount"), err
}

// fetchPostgres returns the folder of a version's programs, downloading them if the cache lacks them.
func fetchPostgres(ctx context.Context, cache string, version embedded.PostgresVersion) (string, error) {
	home := filepath.Join(cache, "postgres-"+string(version))
	if _, err := os.Stat(home); err == nil {
		return filepath.Join(home, "bin"), nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(cache, "fetching")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	slog.Info("fetching Postgres, once", "version", version, "into", home)
	done := make(chan error, 1)
	go func() { done <- unpackPostgres(scratch, version) }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err = <-done:
	}
	if err == nil {
		err = os.Rename(filepath.Join(scratch, "programs"), home)
	}
	if errors.Is(err, os.ErrExist) { // another process was quicker
		err = nil
	}
	return filepath.Join(home, "bin"), err
}

// unpackPostgres uses the library only to download. It would refuse to run as
// root, leave its server behind after kill -9, and delete data of another version.
// It has no call for that alone, so a data path that cannot exist stops it there.
func unpackPostgres(scratch string, version embedded.PostgresVersion) error {
	programs := filepath.Join(scratch, "programs")
	err := embedded.NewDatabase(embedded.DefaultConfig().Version(version).Port(0).Logger(io.Discard).
		CachePath(scratch).BinariesPath(programs).DataPath(filepath.Join(os.DevNull, "none"))).Start()
	if err != nil && strings.Contains(err.Error(), os.DevNull) {
		return nil
	}
	return err
}
