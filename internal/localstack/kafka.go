package localstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// StartKafka starts Apache Kafka as one KRaft node, through the kafka-run-class
// on the PATH. The settings are those of server.properties; "listeners" and
// "advertised.listeners" add to the plain listener that is always there.
func StartKafka(ctx context.Context, config Config) (Server, error) {
	brokers, err := StartKafkaCluster(ctx, config, 0)
	if err != nil {
		return nil, err
	}
	return brokers[0], nil
}

// StartKafkaCluster is StartKafka with more brokers, in folders under the config's. Their node IDs count from 1,
// and the first is the only controller.
func StartKafkaCluster(ctx context.Context, config Config, more int) (brokers []Server, err error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	clusterID, err := config.token("cluster-id")
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	for id, node := 1, config; id <= 1+more; id++ {
		broker, err := startKafkaNode(ctx, node, id, clusterID, Config{Port: port}.Address())
		if err != nil {
			for _, started := range brokers {
				started.Kill()
			}
			return nil, err
		}
		brokers, node = append(brokers, broker), Config{Dir: config.path(fmt.Sprint("broker-", id+1)), Settings: config.Settings}
	}
	return brokers, nil
}

func startKafkaNode(ctx context.Context, config Config, id int, clusterID, controller string) (Server, error) {
	launcher, err := exec.LookPath("kafka-run-class")
	if err != nil {
		return nil, fmt.Errorf("%w; .ci/install/kafka installs it", err)
	}
	if err := config.prepare(); err != nil {
		return nil, err
	}
	properties := config.path("server.properties")
	if err := writeKafkaProperties(properties, config, id, controller); err != nil {
		return nil, err
	}
	broker := &process{
		Config:      config,
		name:        "Apache Kafka",
		command:     []string{launcher, "kafka.Kafka", properties},
		stopSignal:  syscall.SIGTERM,
		crashSignal: syscall.SIGKILL,
		ready:       func(ctx context.Context) error { return kafkaReady(ctx, config.Address()) },
	}
	err = broker.setUp(ctx, launcher, "kafka.tools.StorageTool", "format",
		"--ignore-formatted", "--cluster-id="+clusterID, "--config", properties)
	if err != nil {
		return nil, err
	}
	return broker, broker.Start(ctx)
}

func writeKafkaProperties(path string, config Config, id int, controller string) error {
	plain := "PLAINTEXT://" + config.Address()
	roles, listeners := "broker", plain
	if id == 1 {
		roles, listeners = "broker,controller", plain+",CONTROLLER://"+controller
	}
	settings := map[string]string{
		"process.roles":              roles,
		"node.id":                    strconv.Itoa(id),
		"controller.quorum.voters":   "1@" + controller,
		"controller.listener.names":  "CONTROLLER",
		"inter.broker.listener.name": "PLAINTEXT",
		"log.dirs":                   config.path("data"),
		"auto.create.topics.enable":  "false",
		"listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT," +
			"SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",

		"offsets.topic.num.partitions":             "1",
		"offsets.topic.replication.factor":         "1",
		"transaction.state.log.num.partitions":     "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",

		// Groups form at once and may have short sessions.
		"group.initial.rebalance.delay.ms":         "0",
		"group.min.session.timeout.ms":             "1000",
		"group.consumer.min.session.timeout.ms":    "1000",
		"group.consumer.min.heartbeat.interval.ms": "100",
		"group.consumer.heartbeat.interval.ms":     "500",

		// After a crash, the broker waits out its former self's session.
		"broker.session.timeout.ms":    "5000",
		"broker.heartbeat.interval.ms": "500",
	}
	maps.Copy(settings, config.Settings)
	settings["listeners"] = strings.TrimSuffix(listeners+","+settings["listeners"], ",")
	settings["advertised.listeners"] = strings.TrimSuffix(plain+","+settings["advertised.listeners"], ",")
	return os.WriteFile(path, []byte(formatSettings("=", settings)), 0o600)
}

func kafkaReady(ctx context.Context, address string) error {
	return withAdmin(address, func(admin *kadm.Client) error {
		metadata, err := admin.BrokerMetadata(ctx)
		if err == nil && len(metadata.Brokers) == 0 {
			return errors.New("the broker has not registered")
		}
		return err
	})
}

func withAdmin(address string, use func(*kadm.Client) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.RequestRetries(0), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	return use(kadm.NewClient(client))
}

// CreateTopic makes a topic unless it exists, and waits until it can be used.
func CreateTopic(ctx context.Context, address, topic string, partitions int32, settings map[string]*string) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	return withAdmin(address, func(admin *kadm.Client) error {
		_, err := admin.CreateTopic(ctx, partitions, 1, settings, topic)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("creating the topic %s: %w", topic, err)
		}
		return poll(ctx, func() error {
			ends, err := admin.ListEndOffsets(ctx, topic)
			return errors.Join(err, ends.Error())
		})
	})
}
