// Package faults breaks real workers and real servers under load, and compares the counts with a recount.
//
// It holds only tests, under the build tag full. A fault is a method of rig that
// returns once it has proof that it fired; the tests and the soak share them.
package faults
