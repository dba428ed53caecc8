//go:build !full

package testenv

// Real is whether the tests run on Apache Kafka and an installed Redis.
const Real = false
