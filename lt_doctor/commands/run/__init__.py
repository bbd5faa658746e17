"""Guarding a live job: `lt-doctor run`, and `lt_doctor.guard()`.

The job tells `server` of each new call. `triage` decides whether it needs a rehearsal, `rehearsing` turns
that into findings, and `job_results` keeps them. `stopping` says whether the job is stopped for one.
`memory_history` and `growth` follow the job's memory, and `ending` explains its death.
"""
