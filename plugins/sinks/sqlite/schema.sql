-- The records of a capture, and views of them. docs/formats.md describes each.
PRAGMA user_version = 1;

CREATE TABLE raw_labels (
	id INTEGER PRIMARY KEY,
	name TEXT NOT NULL,
	category TEXT NOT NULL,
	backend TEXT NOT NULL,
	unit TEXT NOT NULL
);

CREATE TABLE raw_tracks (
	id INTEGER PRIMARY KEY,
	name TEXT NOT NULL,
	tid INTEGER,
	process INTEGER NOT NULL, -- unlike pid, unique across hosts and exec
	pid INTEGER NOT NULL,
	host TEXT NOT NULL,
	rank INTEGER,
	device_id INTEGER,
	device TEXT,
	device_key TEXT
);

CREATE TABLE raw_scopes (
	id INTEGER PRIMARY KEY,
	name TEXT NOT NULL,
	parent INTEGER REFERENCES raw_scopes
);

-- The line that a stack's time goes to. The whole stack is in the table frames.
CREATE TABLE raw_sites (
	stack INTEGER PRIMARY KEY,
	file TEXT,
	line INTEGER,
	function TEXT
);

CREATE TABLE raw_spans (
	id INTEGER PRIMARY KEY, -- in the order of start_ns
	start_ns INTEGER NOT NULL,
	duration_ns INTEGER, -- NULL if it was not measured
	label INTEGER NOT NULL REFERENCES raw_labels,
	track INTEGER NOT NULL REFERENCES raw_tracks,
	scope INTEGER REFERENCES raw_scopes,
	bytes INTEGER NOT NULL,
	correlation INTEGER NOT NULL,
	queued_ns INTEGER,
	submit_ns INTEGER,
	command INTEGER NOT NULL, -- 1 if it is a device's work
	weight REAL, -- of a sample that stands for others; 0 if a budget left it out
	status TEXT,
	attributes TEXT, -- a JSON object
	uncut_ns INTEGER, -- the whole duration, if a cut shortened it
	stack INTEGER REFERENCES raw_sites -- also the id of its innermost frame
);

CREATE INDEX raw_calls ON raw_spans (correlation) WHERE correlation <> 0 AND command = 0;

CREATE TABLE raw_samples (
	id INTEGER PRIMARY KEY,
	start_ns INTEGER NOT NULL,
	duration_ns INTEGER NOT NULL,
	label INTEGER NOT NULL REFERENCES raw_labels,
	track INTEGER NOT NULL REFERENCES raw_tracks,
	value REAL NOT NULL,
	estimate INTEGER NOT NULL
);

CREATE TABLE raw_messages (
	id INTEGER PRIMARY KEY,
	time_ns INTEGER NOT NULL,
	label INTEGER NOT NULL REFERENCES raw_labels,
	track INTEGER NOT NULL REFERENCES raw_tracks,
	correlation INTEGER NOT NULL,
	text TEXT,
	attributes TEXT
);

CREATE VIEW events AS
SELECT s.start_ns, s.duration_ns, l.category, l.name, l.backend, t.pid, t.name AS track, s.bytes,
	s.correlation, s.queued_ns, s.submit_ns, t.device, r.name AS "range", s.status,
	s.attributes, s.weight, s.command, t.process, t.rank, t.device_id, s.id, s.uncut_ns,
	p.file, p.line, p.function, s.stack
FROM raw_spans AS s
JOIN raw_labels AS l ON l.id = s.label
JOIN raw_tracks AS t ON t.id = s.track
LEFT JOIN raw_scopes AS r ON r.id = s.scope
LEFT JOIN raw_sites AS p ON p.stack = s.stack;

CREATE VIEW samples AS
SELECT s.start_ns, s.duration_ns, l.name, l.unit, s.value, s.estimate, l.backend, t.pid,
	t.device, t.device_id
FROM raw_samples AS s
JOIN raw_labels AS l ON l.id = s.label
JOIN raw_tracks AS t ON t.id = s.track;

CREATE VIEW messages AS
SELECT m.time_ns, t.pid, l.name AS kernel, m.correlation AS launch,
	CAST(json_extract(m.attributes, '$.work_item') AS TEXT) AS work_item, m.text,
	json_extract(m.attributes, '$.line') AS line, json_extract(m.attributes, '$.file') AS file,
	t.process
FROM raw_messages AS m
JOIN raw_labels AS l ON l.id = m.label
JOIN raw_tracks AS t ON t.id = m.track;

CREATE VIEW kernels AS
SELECT * FROM events WHERE category = 'kernel';

CREATE VIEW transfers AS
SELECT start_ns, duration_ns, category, name, backend, pid, track, bytes, correlation, queued_ns,
	submit_ns, device, "range", status, attributes, weight, command, process, rank, device_id, id,
	uncut_ns, bytes * 1e9 / nullif(coalesce(uncut_ns, duration_ns), 0) AS bytes_per_s,
	file, line, function, stack
FROM events WHERE category IN ('h2d', 'd2h', 'd2d');

CREATE VIEW launches AS
SELECT w.name, w.category, w.device, w.start_ns, w.duration_ns, l.name AS "call",
	c.start_ns AS call_start_ns, c.duration_ns AS call_duration_ns,
	CASE WHEN w.duration_ns IS NOT NULL
		-- What began before a cut has lost its start.
		AND (w.start_ns > 0 OR w.uncut_ns IS NULL) AND (c.start_ns > 0 OR c.uncut_ns IS NULL)
	THEN w.start_ns - c.start_ns END AS latency_ns,
	w.pid, w.correlation, w.file, w.line, w.function, w.stack
FROM events AS w
LEFT JOIN raw_spans AS c ON c.id = (
	SELECT min(s.id) FROM raw_spans AS s
	JOIN raw_tracks AS t ON t.id = s.track
	WHERE s.correlation = w.correlation AND s.correlation <> 0 AND s.command = 0
		AND t.process = w.process AND t.device_id IS NULL
)
LEFT JOIN raw_labels AS l ON l.id = c.label
WHERE w.command = 1;

CREATE VIEW gaps AS
SELECT device, device_id, busy_until AS start_ns, start_ns - busy_until AS duration_ns,
	name AS next_command
FROM (
	SELECT device, device_id, name, start_ns, max(start_ns + duration_ns) OVER (
		PARTITION BY device_id ORDER BY id
		ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
	) AS busy_until
	FROM events WHERE command = 1 AND duration_ns IS NOT NULL
		-- Where a budget left commands out, they ran in what would pass for gaps.
		AND device_id NOT IN (SELECT device_id FROM events WHERE command = 1 AND weight = 0)
) AS commands
WHERE commands.start_ns > busy_until AND NOT EXISTS (
	SELECT 1 FROM unrecorded
	WHERE unrecorded.start_ns < commands.start_ns
		AND unrecorded.start_ns + unrecorded.duration_ns > busy_until
);
