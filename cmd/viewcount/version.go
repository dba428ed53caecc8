package main

import "runtime/debug"

// release is set by the linker in release archives.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return "viewcount " + info.Main.Version
	}
	return "viewcount " + release
}
