package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These scenes use the page as a player does, with events that come from outside it.

// watchCraft has the page keep its own craft, as it was last drawn in a room, in window.craft.
// A slow test would miss a passing speed, so the scenes wait for what lasts while a control is held.
const watchCraft = `(() => {
	window.craft = undefined;
	const step = window.realStep ??= arena.stepRoom;
	arena.stepRoom = (controls) => {
		const text = step(controls), view = JSON.parse(text).result.view;
		window.craft = view.world.crafts?.find((c) => c.seat === view.seat);
		return text;
	};
})()`

func (b tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// tabTo presses Tab until the focus is on an element.
func (b tab) tabTo(selector string) {
	for range 40 {
		b.press(kb.Tab)
		if b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
	}
	require.Fail(b, "Tab never reaches "+selector)
}

// holdUntil keeps a key down until an expression is true.
func (b tab) holdUntil(key, expression string) {
	events := kb.Encode([]rune(key)[0])
	_, err := chromedp.Call(b.devTools(), input.DispatchKeyEvent, *events[0])
	require.NoError(b, err)
	b.awaitTrue(expression)
	_, err = chromedp.Call(b.devTools(), input.DispatchKeyEvent, *events[len(events)-1])
	require.NoError(b, err)
}

func keyboardAlone(b tab) {
	defer b.eval("bot.checked = true")
	assert.Equal(b, "Latency,Wander,Packet loss,Input delay",
		b.eval(`[...document.querySelectorAll("[type=range]")].map((slider) => slider.labels[0]?.textContent)`))
	b.tabTo("#wander")
	b.press(kb.ArrowRight)
	assert.Equal(b, "5 ms", b.text("output[for=wander]"), "a slider keeps the arrows")
	b.tabTo("#redundancy")
	b.press(kb.ArrowDown)
	b.press("a" + kb.ArrowDown) // the menu would take these for "Adaptive", and then the next choice
	b.press(kb.ArrowDown)
	assert.Equal(b, "none", b.eval("redundancy.value"))
	assert.Equal(b, "false", b.eval("bot.checked"), "a key takes over from the bot")

	b.tabTo("#show-room")
	b.press(kb.Enter)
	b.tabTo("[name=player]")
	b.press("wade")
	b.tabTo("[name=players]")
	b.eval(watchCraft)
	b.press(kb.ArrowDown + kb.Enter) // a quick match for one, which starts at once
	b.await("#seats", containing("wade"))
	b.holdUntil(kb.ArrowUp, "craft?.y > 5")
	b.holdUntil("s", "craft.y < -5")
	b.press(" " + kb.Enter)
	b.tabTo("#show-room")
	b.press(kb.Enter)
	assert.Equal(b, "false", b.eval("visit.hidden"), "neither a kick nor the selected tab leaves")

	b.tabTo("#leave")
	b.press(kb.Enter)
	assert.Equal(b, "false wade", b.eval(`menu.hidden + " " + room.elements.player.value`))
}

// spot scrolls to an element, and returns a point on its middle line, that share of its height down.
func (b tab) spot(finger float64, selector string, down float64) *input.TouchPoint {
	point := &input.TouchPoint{ID: &finger}
	_, err := fmt.Sscan(b.eval(fmt.Sprintf(`(e => {
		e.scrollIntoView({ block: "nearest" });
		const box = e.getBoundingClientRect();
		return box.width ? (box.x + box.width / 2) + " " + (box.y + %v * box.height) : "hidden";
	})(document.querySelector(%q))`, down, selector)), &point.X, &point.Y)
	require.NoError(b, err, "%s is not shown", selector)
	return point
}

func (b tab) fingers(event input.DispatchTouchEventType, points ...*input.TouchPoint) {
	_, err := chromedp.Call(b.devTools(), input.DispatchTouchEvent, input.DispatchTouchEventParams{
		Type: event, TouchPoints: append([]*input.TouchPoint{}, points...),
	})
	require.NoError(b, err)
}

func (s *site) touch(b tab) {
	const width = "document.documentElement.scrollWidth"
	b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateScale(0.5)))
	defer b.do(chromedp.EmulateReset())
	defer b.eval("bot.checked = true")
	b.toMenu()
	assert.Equal(b, "390", b.eval(width))
	b.fill("room", map[string]string{"invite": s.invite.String(), "players": "1", "ticks": "", "player": strings.Repeat("W", 24)})
	b.eval(watchCraft)
	b.click("#create")
	b.awaitTrue("craft")
	assert.Equal(b, "390", b.eval(width))

	thumb, other := b.spot(0, "#stick", 0.1), b.spot(1, "[data-action=boost]", 0.5)
	b.fingers(input.DispatchTouchEventTypeTouchStart, thumb)
	b.awaitTrue("!bot.checked && craft.y > 5")
	b.fingers(input.DispatchTouchEventTypeTouchMove, b.spot(0, "#stick", 1.2))
	b.awaitTrue("craft.y < -5 && craft.energy === 1")
	b.fingers(input.DispatchTouchEventTypeTouchStart, b.spot(0, "#stick", 1.2), other)
	b.awaitTrue("craft.energy < 1")
	b.fingers(input.DispatchTouchEventTypeTouchEnd)
	b.awaitTrue("craft.energy === 1")
	assert.Equal(b, "0", b.eval(`stick.style.getPropertyValue("--y")`), "the stick springs back")
}

func (s *site) reload(host, guest tab) {
	host.toMenu()
	host.fill("room", map[string]string{"invite": s.invite.String(), "players": "2", "ticks": "", "player": "<b>Ann</b>"})
	host.click("#create")
	host.nextFrame()
	code := host.await("#code", func(text string) bool { return len(text) == 8 })
	link := host.eval("link.value")
	assert.Equal(host, s.url+"#room="+code, link)
	assert.Equal(host, fmt.Sprintf("go run ./cmd/arena bot %s --join=%s", s.invite, code), host.eval(`document.getElementById("bot-command").value`))

	guest.toMenu()
	guest.fill("room", map[string]string{"ticks": ""})
	guest.eval(fmt.Sprintf("location.href = %q", link))
	guest.await("#seats", containing("<b>Ann</b>"))
	guest.await("[data-field=title]", containing("orange"))
	before, err := strconv.Atoi(host.await("[data-field=ticks]", above(30)))
	require.NoError(host, err)

	require.NoError(host, host.window.reload())
	host.awaitLoaded()
	host.await("[data-field=ticks]", above(before))
	assert.Equal(host, code, host.text("#code"))
	assert.Equal(host, "You play blue", host.text("[data-field=title]"))

	host.click("#leave")
	guest.await("[data-field=news]", containing("has left"))
}
