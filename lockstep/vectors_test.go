package lockstep

import (
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal"
)

func vectors() map[string][]byte {
	rules := Rules{Seats: 3, InputSize: 2, Buttons: []byte{0xff}}.WithDefaults()
	epoch, sealer := Epoch{2, 7}, newSealer([]byte("key"))
	c := &charter{
		Setup:  Setup{Match: 1, Rules: rules, Seed: 5, Seats: Seats(0, 1), Choices: [][]byte{[]byte("a")}},
		frozen: true, eras: []era{{Epoch{1, 7}, 0, 0}, {epoch, 200, 203}},
	}
	r := record{
		present: Seats(0, 1), forced: Seats(1), size: 2, inputs: []byte{1, 2, 0, 9, 0, 0},
		commands: []command{{0, 4, []byte("go")}},
	}
	log := internal.NewInputLog(2, 8)
	log.Reset(300)
	for i, input := range [][]byte{{1, 0}, {1, 0}, {1, 5}} {
		log.Put(300+int64(i), input)
	}
	l, s := label{1, 2}, stream{id: 0x0a0b0c0d}
	inputs, _ := internal.AppendBundle(append(l.encode(nil), 1), log, 300, maxBundleBytes)

	return map[string][]byte{
		"rules":    rules.encode(nil),
		"charter":  sealer.sealCharter(c),
		"greeting": greeting{epoch, Seats(1), Player, true}.encode(s.header(0, kindGreeting)),
		"follow":   follow{from: 296, checksums: true, serializes: true}.encode(append(s.header(3, kindFollow), 1)),
		"frames":   sealer.sealRecord(internal.AppendInt(l.encode(nil), 300), c, epoch, 300, &r),
		"inputs":   ping{1000, 1, 296}.encode(inputs),
		"pong":     pong{1000, 5 * time.Second, 2 * ms, -ms, 303}.encode(l.encode(nil)),
	}
}

func TestTheProtocolDocumentsVectorsAreWhatTheCodeWrites(t *testing.T) {
	doc, err := os.ReadFile("../docs/lockstep-protocol.md")
	require.NoError(t, err)
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|.*\\| `([0-9a-f ]+)` \\|\r?$").FindAllStringSubmatch(string(doc), -1) {
		documented[row[1]] = strings.ReplaceAll(row[2], " ", "")
	}
	written := map[string]string{}
	for name, data := range vectors() {
		written[name] = hex.EncodeToString(data)
	}
	require.Equal(t, written, documented)
}
