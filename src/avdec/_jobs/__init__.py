"""What offline jobs share, whatever a video becomes: plan, pools and journal.

`plan.make_plan` turns a catalogue into tasks, `job.Job` runs a `work.Work` on each of them, and
`status.read_status` reads the journal that it keeps.
"""
