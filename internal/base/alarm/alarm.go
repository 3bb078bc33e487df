// Package alarm makes Go's timers punctual. On Linux an idle runtime waits in epoll, whose timeout
// is in whole milliseconds, so a timer without an alarm is up to 1 ms late.
package alarm
