package report

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// Machine records what a run ran on.
type Machine struct {
	CPU     string   `json:"cpu"`
	Cores   int      `json:"cores"`
	Kernel  string   `json:"kernel"`
	Build   string   `json:"build"`   // Stepwire's version, Go's, and the platform
	Modules []string `json:"modules"` // the measured libraries, as "path version"
}

var measuredModules = []string{
	"github.com/coder/websocket", "github.com/pion/dtls/v3", "github.com/pion/webrtc/v4",
	"github.com/quic-go/quic-go", "github.com/xtaci/kcp-go/v5",
}

// ThisMachine describes the machine and the build that are running.
func ThisMachine() Machine {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // only Linux runs benchmarks, and it has this
	m := Machine{
		CPU:    cpuModel(),
		Cores:  runtime.NumCPU(),
		Kernel: strings.TrimSpace(string(release)),
		Build:  cli.Version(),
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if slices.Contains(measuredModules, module.Path) {
				m.Modules = append(m.Modules, module.Path+" "+module.Version)
			}
		}
	}
	return m
}

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // without it the model is unknown
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return "unknown CPU"
}

func (m Machine) String() string {
	return fmt.Sprintf("%s, %s, kernel %s, Stepwire %s", m.CPU, Count(m.Cores, "core"), m.Kernel, m.Build)
}
