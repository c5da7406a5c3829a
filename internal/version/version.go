// Package version tells which build is running.
package version

import "runtime/debug"

// Version is set by the linker in release builds.
var Version string

// String returns the release's version, else the module's, as `go install` records it.
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
