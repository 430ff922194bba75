#!lua flags=allow-oom
-- KEYS: the index. ARGV: a member, and a revision of it that has no work. Work announced for a later one stands.
local announced = redis.call('ZSCORE', KEYS[1], ARGV[1])
if announced and tonumber(announced) <= tonumber(ARGV[2]) then redis.call('ZADD', KEYS[1], 0, ARGV[1]) end
