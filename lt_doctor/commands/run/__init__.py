"""Guarding a live job: `lt-doctor run`, and `lt_doctor.guard()`.

job -> switchboard: messages -> judge, rehearsing: findings -> ledger -> report
course: its memory over time -> growth; ending: how it died
"""
