//go:build full

package faults

import (
	"flag"
	"testing"
	"time"

	"github.com/viewcount/viewcount/internal/testenv"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the events, and the soak's faults")
	outageTime = flag.Duration("outage", 9*time.Second, "how long a server stays away after the worker has noticed")
	returnTime = flag.Duration("return-within", 40*time.Second, "how soon after an outage the workers must count again")
	soakFaults = flag.Int("faults", 12, "how many faults the soak injects")
	events     = flag.Int("events", 100_000, "how many events the soak and TestKillsAndFlushesInABacklog publish at least")
)

// patience bounds every wait. Only a fault that is never mended should reach it, however busy the machine.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // these tests mostly wait; the command line still overrides it
	testenv.Main(m)
}
