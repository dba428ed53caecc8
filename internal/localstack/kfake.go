package localstack

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// fakeKafka is franz-go's broker, keeping its log on disk.
type fakeKafka struct {
	inProcess
	cluster *kfake.Cluster
}

// StartFakeKafka starts a broker inside this process. Its topics, their IDs
// and the cluster's ID last as long as the folder, which it does not lock.
func StartFakeKafka(ctx context.Context, config Config) (Server, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	broker := &fakeKafka{inProcess: inProcess{config}}
	return broker, broker.Start(ctx)
}

func (*fakeKafka) String() string { return "kfake (built in)" }

func (k *fakeKafka) Start(context.Context) error {
	clusterID, err := k.token("cluster-id")
	if err != nil {
		return err
	}
	k.cluster, err = kfake.NewCluster(
		kfake.Ports(k.Port),
		kfake.DataDir(k.path("data")),
		kfake.ClusterID(clusterID),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(k.Settings),
	)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", k, err)
	}
	return nil
}

func (k *fakeKafka) Kill() { k.Stop() }

func (k *fakeKafka) Stop() {
	if k.cluster != nil {
		k.cluster.Close()
		k.cluster = nil
	}
}
