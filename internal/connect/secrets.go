package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// readFile leaves the path out of its error, in case a secret was given in its place.
func readFile(flag, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the file named by %s: %w", flag, failure.Err)
	}
	return content, err
}

// Secret is the content of the file that the flag names, if it names one, or else the secret given.
func Secret(given, flag, path string) (string, error) {
	if path == "" {
		return given, nil
	}
	content, err := readFile(flag, path)
	if err != nil {
		return "", err
	}
	secret := strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n")
	if secret == "" {
		return "", fmt.Errorf("the file named by %s is empty", flag)
	}
	return secret, nil
}

// errURL stands in for a parser's own error, which would quote the URL.
func errURL(flag, example string) error {
	return fmt.Errorf("%s is not a valid URL: write it like %s, with any of @ / ? # %% in the password percent-encoded",
		flag, example)
}

// passwordSpills reports whether an unescaped character cut a URL's password
// short. Its pieces would be taken for a host or a database, and be shown.
func passwordSpills(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && strings.Contains(rest[end:], "@") {
		return true
	}
	return strings.Count(rest, "@") > 1
}

// Certificates names the PEM files of a TLS connection.
type Certificates struct {
	CA   string `name:"ca" placeholder:"FILE" help:"Trust this certificate authority instead of the system's."`
	Cert string `placeholder:"FILE" help:"The client's certificate, for mutual TLS."`
	Key  string `placeholder:"FILE" help:"The key of the client's certificate."`
}

// config leaves the server's name open, so that each node is checked against its own.
func (c Certificates) config(flagPrefix string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CA != "" {
		authority, err := readFile(flagPrefix+"ca", c.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("the file named by %sca holds no PEM certificate", flagPrefix)
		}
	}
	if c.Cert == "" && c.Key == "" {
		return config, nil
	}
	pair, err := c.keyPair(flagPrefix)
	config.Certificates = []tls.Certificate{pair}
	return config, err
}

func (c Certificates) keyPair(flagPrefix string) (tls.Certificate, error) {
	if c.Cert == "" || c.Key == "" {
		return tls.Certificate{}, fmt.Errorf("give both %[1]scert and %[1]skey", flagPrefix)
	}
	certificate, certificateErr := readFile(flagPrefix+"cert", c.Cert)
	key, keyErr := readFile(flagPrefix+"key", c.Key)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return pair, fmt.Errorf("%[1]scert and %[1]skey must be a PEM certificate and its unencrypted key: %[2]w", flagPrefix, err)
	}
	return pair, nil
}
