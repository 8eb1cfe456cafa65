package rules

import (
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// maxCronJobName leaves room for the time that is appended to name each Job.
const maxCronJobName = 52

func validateCronJob(w *Write, obj node) {
	if name := obj.at("metadata", "name"); w.Old == nil && len(name.text()) > maxCronJobName {
		name.invalid("can have %d characters at most, to leave room for the suffix of each Job", maxCronJobName)
	}
	spec := obj.at("spec")
	if schedule := spec.at("schedule"); schedule.need() {
		validateSchedule(schedule, strings.Contains(w.Old.String("spec", "schedule"), "TZ") && !spec.has("timeZone"))
	}
	if zone := spec.at("timeZone"); zone.present() && !zone.equals(w.Old.Get("spec", "timeZone")) {
		validateTimeZone(w, zone)
	}
	spec.noneNegative("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
	spec.at("concurrencyPolicy").among("Allow", "Forbid", "Replace")

	job := spec.at("jobTemplate", "spec")
	validateJobSpec(w, job)
	job.ifSet("selector", func(selector node) { selector.invalid("is generated for each Job; remove it") })
	if job.flag("manualSelector") {
		job.at("manualSelector").holding("true").among("false")
	}
}

func validateSchedule(schedule node, mayNameZone bool) {
	text := schedule.text()
	if strings.Contains(text, "TZ") {
		if !mayNameZone {
			schedule.invalid("cannot name a time zone; set spec.timeZone instead")
		}
		// The parser would look the zone up, and panics on one that nothing follows.
		if _, text, _ = strings.Cut(text, " "); strings.Contains(text, "TZ") {
			return
		}
	}
	if _, err := cron.ParseStandard(text); err != nil {
		schedule.invalid(`is no cron schedule, such as "*/5 * * * *" or "@daily": %s`, strconv.Quote(err.Error()))
	}
}

// validateTimeZone asks this machine's zone database, as the server asks its own.
func validateTimeZone(w *Write, zone node) {
	const fix = "is no time zone; use an IANA name such as Europe/Berlin or Etc/UTC"
	if !isZoneName(zone.text()) {
		zone.invalid(fix)
		return
	}
	if _, err := time.LoadLocation(zone.text()); err == nil {
		return
	}
	// Trimmed databases drop the older names first.
	if _, err := time.LoadLocation("US/Eastern"); err != nil {
		w.Unchecked("time-zone", "spec.timeZone was not checked, because this machine has no complete time zone database")
		return
	}
	zone.invalid(fix)
}

func isZoneName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789._+-"
	for part := range strings.SplitSeq(strings.ToLower(name), "/") {
		if part == "" || part == "." || part == ".." || part[0] == '-' || len(part) > 14 || strings.Trim(part, allowed) != "" {
			return false
		}
	}
	return !strings.EqualFold(name, "Local")
}
