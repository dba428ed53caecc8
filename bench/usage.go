//go:build linux

package main

import (
	"time"

	"github.com/prometheus/procfs"
)

// role is a part of the system whose use of the machine is told apart.
type role int

const (
	worker role = iota // the contender's own processes
	redis
	postgres
	kafka
	roles
)

const clockTick = 10 * time.Millisecond // the unit of /proc/PID/stat

// usage is what each role has used.
type usage struct {
	cpu  [roles]time.Duration
	peak [roles]uint64 // resident bytes; Postgres's is not meaningful, as its processes share theirs
}

// usage is what has been used since the contender started. Before that, it is everything so far.
func (t *trial) usage() (used usage, err error) {
	roleOf := map[int]role{t.redis.PID(): redis, t.postgres.PID(): postgres, t.kafka.PID(): kafka}
	for _, p := range t.processes {
		roleOf[p.Process.Pid] = worker
	}
	processes, err := procfs.AllProcs()
	if err != nil {
		return used, err
	}
	for _, p := range processes {
		stat, err := p.Stat()
		if err != nil {
			continue // it has ended, and its time has gone to its parent
		}
		r, ours := roleOf[stat.PID]
		if !ours {
			r, ours = roleOf[stat.PPID]
		}
		if ours {
			status, _ := p.NewStatus()
			used.peak[r] += status.VmHWM
			used.cpu[r] += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
		}
	}
	return used.since(t.before), nil
}

func (u usage) since(earlier usage) usage {
	for r := range roles {
		u.cpu[r] -= earlier.cpu[r]
	}
	return u
}

func (u usage) totalCPU() (total time.Duration) {
	for _, cpu := range u.cpu {
		total += cpu
	}
	return total
}
