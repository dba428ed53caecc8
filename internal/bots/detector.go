// Package bots tells crawlers from people by their user agent.
package bots

import "hash/maphash"

const (
	// longestAgent is how much of an agent is looked at, which bounds the time that one can take.
	longestAgent = 1024
	cacheSets    = 1 << 14
	botBit       = 1
)

// Detector remembers its verdicts on 32,768 agents in 256 KiB, since reaching
// one takes microseconds and a few agents make most of the traffic. It is not
// safe for concurrent use.
type Detector struct {
	seed maphash.Seed
	// An entry is an agent's hash with the verdict in its lowest bit. The newer of a set comes first.
	verdicts [cacheSets][2]uint64
}

// NewDetector returns a Detector that has seen no agent.
func NewDetector() *Detector { return &Detector{seed: maphash.MakeSeed()} }

// IsBot tells whether agent is a crawler's. An empty agent is a person's.
func (d *Detector) IsBot(agent []byte) bool {
	agent = agent[:min(len(agent), longestAgent)]
	hash := maphash.Bytes(d.seed, agent) &^ botBit
	set := &d.verdicts[hash>>1%cacheSets]
	for _, entry := range set {
		if entry&^botBit == hash {
			return entry&botBit != 0
		}
	}
	bot := isBot(string(agent))
	if bot {
		hash |= botBit
	}
	set[0], set[1] = hash, set[0]
	return bot
}
