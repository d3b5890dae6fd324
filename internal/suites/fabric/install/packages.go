package install

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ridgeline/internal/cluster"
)

const addPackages cluster.Method[struct{}, struct{}] = "installing packages"

// packages build perftest and run it.
var packages = []string{
	"autoconf", "automake", "ca-certificates", "gcc", "git", "libc6-dev", "libtool", "make", "pkg-config",
	"ibverbs-providers", "libibumad-dev", "libibverbs-dev", "libpci-dev", "librdmacm-dev", "numactl",
}

func installPackages(done struct{}) (struct{}, error) {
	if !onPath("apt-get") {
		return done, errors.New("there is no apt-get; set install_system_packages to false, and install the equivalents of " +
			strings.Join(packages, " "))
	}
	apt := []string{"apt-get", "-q", "-o", "DPkg::Lock::Timeout=120"}
	if os.Geteuid() != 0 {
		apt = append([]string{"sudo", "-n"}, apt...)
	}
	// --no-upgrade and --no-remove spare a NIC vendor's own verbs libraries.
	for _, step := range [][]string{
		{"update"},
		append([]string{"install", "-y", "--no-install-recommends", "--no-upgrade", "--no-remove"}, packages...),
	} {
		if output, err := run("", []string{"DEBIAN_FRONTEND=noninteractive"}, apt[0], slices.Concat(apt[1:], step)...); err != nil {
			return done, fmt.Errorf("apt-get %s failed: %s", step[0], errorSummary(output, err))
		}
	}
	return done, nil
}
