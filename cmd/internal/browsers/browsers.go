// Package browsers starts real browsers, without a window, for benchmarks and tests. A browser sends
// mDNS and ICE checks on every interface, so start one only in a network namespace that leads nowhere.
package browsers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A Name is a kind of browser.
type Name string

// The browsers that can be started.
const (
	Chromium Name = "chromium"
	Firefox  Name = "firefox"
)

var programs = map[Name][]string{
	Chromium: {"chromium", "chromium-browser", "google-chrome"},
	Firefox:  {"firefox-esr", "firefox"},
}

// Find returns the path of the browser's program.
func (n Name) Find() (string, error) {
	for _, program := range programs[n] {
		if path, err := exec.LookPath(program); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on the PATH: install it, on Debian with apt-get install %s", n, programs[n][0])
}

// firefoxSettings keep Firefox from calling home, and from opening pages of its own.
const firefoxSettings = `
user_pref("app.normandy.enabled", false);
user_pref("app.shield.optoutstudies.enabled", false);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("browser.region.network.url", "");
user_pref("browser.safebrowsing.update.enabled", false);
user_pref("browser.shell.checkDefaultBrowser", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
`

// UseEveryInterface lets the WebRTC of a browser that is started in home work without a default route.
// Firefox keeps to that route unless the page may use the microphone. Chromium needs no help.
func (n Name) UseEveryInterface(home string) error {
	if n != Firefox {
		return nil
	}
	return os.WriteFile(filepath.Join(home, "prefs.js"), []byte(`user_pref("permissions.default.microphone", 1);`+"\n"), 0o600)
}

// Command returns a command line that starts the browser with more arguments. The browser keeps all
// its files in the folder home, which is also its profile.
func (n Name) Command(home string, more ...string) (*exec.Cmd, error) {
	program, err := n.Find()
	if err != nil {
		return nil, err
	}
	args := []string{"--headless"}
	switch n {
	case Chromium:
		args = append(args, "--user-data-dir="+home, "--disable-gpu", "--no-first-run", "--no-proxy-server",
			"--disable-background-networking", "--disable-component-update", "--disable-sync")
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox") // it does not start as root otherwise
		}
	case Firefox:
		args = append(args, "--no-remote", "--profile", home)
		err = os.WriteFile(filepath.Join(home, "user.js"), []byte(firefoxSettings), 0o600)
	}
	cmd := exec.Command(program, append(args, more...)...)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home)
	return cmd, err
}
