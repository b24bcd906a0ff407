# Golden queries for the sample store. Memories, queries and labels were written by a language model
# (model-labelled), before any search was run.
sources: [sample]
now: 2026-12-17T12:00:00Z
queries:
  - id: paraphrase-1
    query: why did we drop Redis?
    category: paraphrase
    relevant: [drop-redis]
  - id: paraphrase-2
    query: how do we stop people being billed two times for one order?
    category: paraphrase
    relevant: [incident-double-charge]
  - id: paraphrase-3
    query: what type should I use for prices?
    category: paraphrase
    relevant: [money-in-pence]
  - id: paraphrase-4
    query: daylight saving bug
    category: paraphrase
    relevant: [incident-dst]
  - id: paraphrase-5
    query: what happens when a driver has no mobile coverage?
    category: paraphrase
    relevant: [offline-driver-app]
  - id: paraphrase-6
    query: how do I recover the db to a point in time?
    category: paraphrase
    relevant: [restore-runbook]
  - id: paraphrase-7
    query: undo a bad deployment
    category: paraphrase
    relevant: [release-runbook]
  - id: paraphrase-8
    query: add an index without locking the table
    category: paraphrase
    relevant: [safe-migrations]
  - id: paraphrase-9
    query: what do customers get if a vegetable runs out?
    category: paraphrase
    relevant: [substitutions]
  - id: paraphrase-10
    query: why is there no password login?
    category: paraphrase
    relevant: [magic-links]
  - id: paraphrase-11
    query: a user wants their account deleted, what do we have to keep?
    category: paraphrase
    relevant: [erasure]
  - id: paraphrase-12
    query: N+1 queries
    category: paraphrase
    relevant: [slow-pick-list]
  - id: paraphrase-13
    query: is it ok to install a new library?
    category: paraphrase
    relevant: [pref-ask-deps]
  - id: paraphrase-14
    query: how big should a PR be?
    category: paraphrase
    relevant: [pref-small-prs]
  - id: paraphrase-15
    query: phone battery drain
    category: paraphrase
    relevant: [battery]
  - id: paraphrase-16
    query: why were our text messages so expensive?
    category: paraphrase
    relevant: [sms-emoji]
  - id: paraphrase-17
    query: why do subscribers quit?
    category: paraphrase
    relevant: [note-churn]
  - id: paraphrase-18
    query: trace contaminated food back to who received it
    category: paraphrase
    relevant: [ent-harvest-lot]
  - id: paraphrase-19
    query: can I run an UPDATE on the live database?
    category: paraphrase
    relevant: [prod-readonly]
  - id: paraphrase-20
    query: login link already used when the customer clicks it
    category: paraphrase
    relevant: [link-scanners]
  - id: paraphrase-21
    query: can we rely on the sequence of payment events?
    category: paraphrase
    relevant: [webhook-order, webhook-order-2, webhook-order-3]
  - id: paraphrase-22
    query: why not k8s?
    category: paraphrase
    relevant: [dec-no-k8s]
  - id: paraphrase-23
    query: when do growers get their money?
    category: paraphrase
    relevant: [farm-payout]
  - id: paraphrase-24
    query: gotchas when parsing supplier CSV files
    category: paraphrase
    relevant: [farm-import]

  - id: identifier-1
    query: CW-1482
    category: identifier
    relevant: [err-cw1482]
  - id: identifier-2
    query: DISABLE_SERVER_SIDE_CURSORS
    category: identifier
    relevant: [err-cursor]
  - id: identifier-3
    query: max_slot_wal_keep_size
    category: identifier
    relevant: [incident-disk-full]
  - id: identifier-4
    query: --no-verify
    category: identifier
    relevant: [no-force-push]
  - id: identifier-5
    query: test_pick_list_groups_by_aisle is flaky
    category: identifier
    relevant: [flaky-order, flaky-order-again]
  - id: identifier-6
    query: what should I know before touching backend/harvest/allocator.py?
    category: identifier
    relevant: [substitutions, todo-split-allocator]
  - id: identifier-7
    query: worker exited with code 137
    category: identifier
    relevant: [err-oom]
  - id: identifier-8
    query: 'django.db.utils.OperationalError: deadlock detected DETAIL: Process 4411 waits for ShareLock on transaction 90817; blocked by process 4398. File "backend/packing/stock.py", line 58, in reserve_stock'
    category: identifier
    relevant: [err-deadlock]
  - id: identifier-9
    query: 'ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate is not yet valid'
    category: identifier
    relevant: [err-cert]
  - id: identifier-10
    query: ZD421 calibration
    category: identifier
    relevant: [label-printer]
  - id: identifier-11
    query: can /api/v1/stops be deleted?
    category: identifier
    relevant: [todo-sunset-v1]
  - id: identifier-12
    query: what is Barrow?
    category: identifier
    relevant: [ent-barrow]
  - id: identifier-13
    query: '"multiple leaf nodes"'
    category: identifier
    relevant: [err-leaf]
  - id: identifier-14
    query: idempotency_key
    category: identifier
    relevant: [incident-double-charge]

  - id: date-1
    query: what went wrong on 2026-03-02?
    category: date
    relevant: [incident-double-charge]
  - id: date-2
    query: the incident in August
    category: date
    relevant: [incident-disk-full]
  - id: date-3
    query: which incident did we have last week?
    category: date
    relevant: [incident-sms-storm]
  - id: date-4
    query: what did we decide yesterday?
    category: date
    relevant: [dec-welsh]
  - id: date-5
    query: the bug we fixed 3 days ago
    category: date
    relevant: [err-safari]
  - id: date-6
    query: what came out of the retrospective in May?
    category: date
    relevant: [note-retro-may]
  - id: date-7
    query: September retro
    category: date
    relevant: [note-retro-sep]
  - id: date-8
    query: what did we change in Postgres last month?
    category: date
    relevant: [postgres-17, dec-partition, pool-50]
  - id: date-9
    query: which email provider were we using in January?
    category: date
    relevant: [mail-mailgun]
  - id: date-10
    query: incidents in March 2026
    category: date
    relevant: [incident-double-charge, incident-dst]

  - id: updated-fact-1
    query: when is the order cut-off?
    category: updated-fact
    relevant: [cutoff-monday]
    newest: [cutoff-monday]
    older: [cutoff-sunday]
  - id: updated-fact-2
    query: which Python version are we on now?
    category: updated-fact
    relevant: [python-313]
    newest: [python-313]
    older: [python-311]
  - id: updated-fact-3
    query: current Postgres version
    category: updated-fact
    relevant: [postgres-17]
    newest: [postgres-17]
    older: [postgres-15]
  - id: updated-fact-4
    query: how much do you have to spend to get free delivery?
    category: updated-fact
    relevant: [free-delivery-32]
    newest: [free-delivery-32]
    older: [free-delivery-25]
  - id: updated-fact-5
    query: what is the latest PgBouncer pool size?
    category: updated-fact
    relevant: [pool-50]
    newest: [pool-50]
    older: [pool-20]
  - id: updated-fact-6
    query: who sends our transactional email?
    category: updated-fact
    relevant: [mail-postmark]
    newest: [mail-postmark]
    older: [mail-mailgun]
  - id: updated-fact-7
    query: how long do we keep doorstep photos?
    category: updated-fact
    relevant: [photos-30]
    newest: [photos-30]
    older: [photos-90]
  - id: updated-fact-8
    query: how often is staging refreshed these days?
    category: updated-fact
    relevant: [staging-weekly]
    newest: [staging-weekly]
    older: [staging-nightly]
  - id: updated-fact-9
    query: route solver time limit
    category: updated-fact
    relevant: [solver-180]
    newest: [solver-180]
    older: [solver-60]
  - id: updated-fact-10
    query: which package manager should I use for the storefront?
    category: updated-fact
    relevant: [pkg-pnpm]
    newest: [pkg-pnpm]
    older: [pkg-npm]

  - id: conversation-1
    query: how did we fix the labels that were cut off?
    category: conversation
    relevant: [labels-cut-off-6]
  - id: conversation-2
    query: when is the referral reward paid?
    category: conversation
    relevant: [referral-scheme-4]
  - id: conversation-3
    query: how much do you get for referring a friend?
    category: conversation
    relevant: [referral-scheme-5]
  - id: conversation-4
    query: how did we make CI faster?
    category: conversation
    relevant: [ci-slow-4, ci-slow-6]
  - id: conversation-5
    query: how do I reschedule deliveries in bad weather?
    category: conversation
    relevant: [snow-day-4]
  - id: conversation-6
    query: what did the user say about the browser tests?
    category: conversation
    relevant: [ci-slow-5]

  - id: no-answer-1
    query: which Kafka topics do we publish to?
    category: no-answer
    relevant: []
  - id: no-answer-2
    query: how do customers pay with cryptocurrency?
    category: no-answer
    relevant: []
  - id: no-answer-3
    query: what is the parental leave policy?
    category: no-answer
    relevant: []
  - id: no-answer-4
    query: where is the Terraform state stored?
    category: no-answer
    relevant: []
  - id: no-answer-5
    query: ERR_HTTP2_PROTOCOL_ERROR
    category: no-answer
    relevant: []
  - id: no-answer-6
    query: who won the chess tournament?
    category: no-answer
    relevant: []
