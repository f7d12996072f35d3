package link

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A pump carries IP packets between TUN devices, at the times that netsim's link model gives. It
// sleeps in ppoll, since Go's timers can be a millisecond late.
type pump struct {
	cfg     Config
	devices []unix.PollFd // the clients' lines, then the server's

	mu       sync.Mutex
	started  time.Time      // the models' time zero
	models   []*netsim.Link // for what each device sends
	inFlight []flight       // soonest first; bounded by the senders' rate times the link's delay
	stats    Stats
	failure  error
}

type flight struct {
	due    time.Time
	to     int32 // a device's descriptor
	packet []byte
}

const (
	mtu = 1500
	// The runtime cannot see that the pump is asleep, so it must not stay so for long.
	longestSleep = 10 * time.Millisecond
)

func openPump(cfg Config) (Link, error) {
	p := &pump{cfg: cfg}
	for _, e := range cfg.ends() {
		if err := e.setUp(cfg.Lines, p.addDevice); err != nil {
			return nil, err
		}
	}
	p.apply(gentle(cfg.Profile))
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1) // the pump never gives its processor up
	go func() {
		err := p.run()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failure = fmt.Errorf("carry packets between TUN devices: %w", err)
	}()
	return p, nil
}

// addDevice makes a device that lasts as long as its descriptor.
func (p *pump) addDevice(line int) error {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open /dev/net/tun: %w: run bench with sudo, after sudo modprobe tun if the file is missing", err)
	}
	p.devices = append(p.devices, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	request, err := unix.NewIfreq(deviceName(line))
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	return os.NewSyscallError("TUNSETIFF", unix.IoctlIfreq(fd, unix.TUNSETIFF, request))
}

func (p *pump) apply(profile netsim.Profile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started, p.models = time.Now(), nil
	for _, e := range p.cfg.ends() {
		for line := range p.cfg.Lines {
			p.models = append(p.models, p.cfg.model(profile, e.sends, line))
		}
	}
}

func (p *pump) Impair() error {
	p.apply(p.cfg.Profile)
	return nil
}

func (p *pump) Take() (Stats, error) {
	p.mu.Lock()
	s, err := p.stats, p.failure
	p.stats = Stats{}
	p.mu.Unlock()
	s.Shaper, s.Queued, s.Late = TUN, stats.NewDistribution(s.Queued), stats.NewDistribution(s.Late)
	return s, err
}

// run returns only when it fails.
func (p *pump) run() error {
	buf := make([]byte, mtu)
	for {
		next, err := p.step(buf)
		if err != nil {
			return err
		}
		if err := p.sleep(next); err != nil {
			return err
		}
	}
}

// sleep waits for a packet, a signal or a time. The call is raw because thousands of ordinary
// blocking calls a second keep Go's monitor thread awake, which costs more than the pump does.
func (p *pump) sleep(until time.Time) error {
	timeout := unix.NsecToTimespec(int64(max(time.Until(until), 0)))
	_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL,
		uintptr(unsafe.Pointer(&p.devices[0])), uintptr(len(p.devices)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	if errno != 0 && errno != unix.EINTR {
		return os.NewSyscallError("ppoll", errno)
	}
	return nil
}

// step takes a packet from each device that has one, delivers what is due, and says when more will be.
func (p *pump) step(buf []byte) (next time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.devices {
		device := &p.devices[i]
		if device.Revents == 0 {
			continue
		}
		device.Revents = 0
		n, err := unix.Read(int(device.Fd), buf)
		if err != nil {
			return next, os.NewSyscallError("read", err)
		}
		p.admit(i, buf[:n])
	}
	for len(p.inFlight) > 0 {
		f := p.inFlight[0]
		late := time.Since(f.due)
		if late < 0 {
			return f.due, nil
		}
		if _, err := unix.Write(int(f.to), f.packet); err != nil {
			return next, os.NewSyscallError("write", err)
		}
		p.stats.Late = append(p.stats.Late, late)
		p.inFlight = p.inFlight[1:]
	}
	return time.Now().Add(longestSleep), nil
}

func (p *pump) admit(device int, packet []byte) {
	traffic := p.stats.traffic(p.cfg.ends()[device/p.cfg.Lines].sends)
	traffic.Packets++
	traffic.Bytes += uint64(len(packet))

	fate := p.models[device].Send(time.Since(p.started), len(packet))
	if bottleneck := p.cfg.Profile.Rate > 0 || p.cfg.Profile.Trace != nil; bottleneck && !fate.Overflow {
		p.stats.Queued = append(p.stats.Queued, fate.Queued)
	}
	opposite := p.devices[(device+p.cfg.Lines)%len(p.devices)]
	for _, at := range fate.At[:fate.Copies] {
		f := flight{p.started.Add(at), opposite.Fd, bytes.Clone(packet)}
		// Nearly every packet belongs at or near the back, behind any that is due at the same time.
		i := len(p.inFlight)
		for i > 0 && p.inFlight[i-1].due.After(f.due) {
			i--
		}
		p.inFlight = slices.Insert(p.inFlight, i, f)
	}
}
