package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// DefaultTopic is the topic of a counter that names none.
const DefaultTopic = "views"

// Kafka says where the topic is and how to log in.
type Kafka struct {
	Brokers []string `group:"Kafka" default:"127.0.0.1:19092" placeholder:"HOST:PORT" help:"Kafka's brokers (default: those of viewcount dev)."`
	Topic   string   `group:"Kafka" placeholder:"NAME" help:"The topic of events (default: views, or for a command that reads Postgres the counter's own)."`

	TLS          bool         `group:"Kafka" name:"kafka-tls" help:"Connect with TLS. Any of the next three flags implies it."`
	Certificates Certificates `group:"Kafka" embed:"" prefix:"kafka-"`

	SASL         string `group:"Kafka" name:"kafka-sasl" placeholder:"MECHANISM" help:"Log in by plain, scram-sha-256 or scram-sha-512."`
	User         string `group:"Kafka" name:"kafka-user" placeholder:"NAME" help:"The SASL user."`
	Password     string `group:"Kafka" name:"kafka-password" placeholder:"SECRET" help:"The SASL password. Prefer the variable or a file."`
	PasswordFile string `group:"Kafka" name:"kafka-password-file" placeholder:"FILE" help:"Read the SASL password from this file."`
}

// Options is what a franz-go client needs to reach the brokers.
func (k Kafka) Options() ([]kgo.Opt, error) {
	if err := k.checkBrokers(); err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(k.Brokers...),
		kgo.ClientID("viewcount"),
		// The defaults take up to 5 s to notice that a broker is back.
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(func(failures int) time.Duration {
			return time.Duration(min(failures, 5)) * 100 * time.Millisecond
		}),
	}
	if k.TLS || k.Certificates != (Certificates{}) {
		config, err := k.Certificates.config("--kafka-")
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config), kgo.DialTimeout(5*time.Second))
	} else {
		options = append(options, kgo.Dialer(newDialer().DialContext))
	}
	if k.SASL == "" && k.User == "" && k.Password == "" && k.PasswordFile == "" {
		return options, nil
	}
	mechanism, err := k.mechanism()
	if err != nil {
		return nil, err
	}
	return append(options, kgo.SASL(mechanism)), nil
}

func (k Kafka) checkBrokers() error {
	if len(k.Brokers) == 0 || strings.ContainsAny(strings.Join(k.Brokers, ""), "@/") {
		return errors.New("--brokers takes HOST:PORT,HOST:PORT with no scheme or password; log in with the --kafka-* flags")
	}
	return nil
}

func (k Kafka) mechanism() (sasl.Mechanism, error) {
	secret, err := Secret(k.Password, "--kafka-password-file", k.PasswordFile)
	if err != nil {
		return nil, err
	}
	if k.User == "" || secret == "" {
		return nil, errors.New("logging in to Kafka takes --kafka-sasl, --kafka-user, and --kafka-password or --kafka-password-file")
	}
	switch strings.ToLower(k.SASL) {
	case "plain":
		return plain.Auth{User: k.User, Pass: secret}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: k.User, Pass: secret}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: k.User, Pass: secret}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("--kafka-sasl must be plain, scram-sha-256 or scram-sha-512")
}

// Open returns a client once a broker has answered. The given options override those of Options.
func (k Kafka) Open(ctx context.Context, extra ...kgo.Opt) (*kgo.Client, error) {
	options, err := k.Options()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(append(options, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("setting up the Kafka client: %w", err)
	}
	brokers := server{"Kafka", strings.Join(k.Brokers, ","), "--brokers and the --kafka-* flags", kafkaTemporary}
	if err := brokers.await(ctx, client.Ping); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

func kafkaTemporary(err error) bool {
	// A broker hangs up on a client that has not logged in. Only the text tells that from other hang-ups.
	if strings.Contains(err.Error(), "is SASL missing") {
		return false
	}
	return networkFailure(err) || kerr.IsRetriable(err)
}
