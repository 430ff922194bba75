#!lua flags=no-writes
-- KEYS: head, log. ARGV: the known id and revision, and the first log entry wanted (-1 for none).
local head = redis.call('HMGET', KEYS[1], 'id', 'revision')
if not head[1] then return {} end
local known = head[1] == ARGV[1] and head[2] == ARGV[2]
local record = known and '' or redis.call('HGET', KEYS[1], 'record')
local entries = ARGV[3] == '-1' and {} or redis.call('LRANGE', KEYS[2], ARGV[3], -1)
return {head[1], head[2], redis.call('LLEN', KEYS[2]), record, entries}
