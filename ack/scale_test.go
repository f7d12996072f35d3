package ack

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

// transfer sends count messages at once over a lossy link, to a reader that keeps
// nothing, and reports the cost of both ends and the link for each unit of work.
func transfer(b *testing.B, delivery Delivery, count, size int, units float64, unit string) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		p := newPair(b, "delay=10ms,loss=5%", 1, Config{Local: Limits{Messages: 1 << 16}, Peer: Limits{Messages: 1 << 16}})
		data, arrived := p.a.random(size+count), 0
		p.b.deliver = func(Message) bool { arrived++; return false }
		for i := range count {
			p.a.send(Message{Delivery: delivery, Data: data[i:][:size]})
		}
		p.a.flush()
		if !p.RunUntil(time.Hour, p.a.Idle) || arrived != count {
			b.Fatalf("%d of %d messages arrived", arrived, count)
		}
	}
	runtime.ReadMemStats(&after)
	units *= float64(b.N)
	b.ReportMetric(float64(b.Elapsed())/units, "ns/"+unit)
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/units, "B/"+unit)
}

func BenchmarkScaleLargeMessage(b *testing.B) {
	for _, mib := range []int{1, 10} {
		b.Run(fmt.Sprint(mib, "MiB"), func(b *testing.B) { transfer(b, Reliable, 1, mib<<20, float64(mib<<10), "KiB") })
	}
}

func BenchmarkScaleSmallMessage(b *testing.B) {
	const count = 2000
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) { transfer(b, Reliable, count, size, float64(count*size)/1024, "KiB") })
	}
}

func BenchmarkScaleOutstandingMessages(b *testing.B) {
	for delivery, name := range []string{Reliable: "reliable", Ordered: "ordered"} {
		for _, count := range []int{1600, 16_000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) { transfer(b, Delivery(delivery), count, 100, float64(count), "message") })
		}
	}
}
