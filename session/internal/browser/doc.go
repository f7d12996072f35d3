// Package browser is what a session needs of a web page: its WebSocket, a plain
// request, and timers that keep time while the tab is hidden. It is empty on other platforms.
package browser
