#!lua
-- A script cannot roll back, so every check comes before the first write. The first line makes a full server refuse
-- the whole script. An empty argument stands for none.
local head, log, receipts, expiries = unpack(KEYS)
local id, revision, length, record, outline, append, trim, prepend, receipt_key, receipt, receipt_ms = unpack(ARGV, 1, 11)
local FIRST_BLOB, EXPIRED_AT_ONCE = 12, 16

local found = redis.call('HMGET', head, 'id', 'revision')
if (found[1] or id) ~= id or (found[2] or '0') ~= revision then return 0 end
if length ~= '' and redis.call('LLEN', log) ~= tonumber(length) then return 0 end

if record ~= '' then redis.call('HSET', head, 'id', id, 'revision', revision + 1, 'record', record, 'outline', outline) end
if trim ~= '0' then redis.call('LTRIM', log, trim, -1) end
if prepend ~= '' then redis.call('LPUSH', log, prepend) end
if append ~= '' then redis.call('RPUSH', log, append) end
for at = FIRST_BLOB, #ARGV, 2 do
    if ARGV[at + 1] == '' then redis.call('HDEL', head, ARGV[at]) else redis.call('HSET', head, ARGV[at], ARGV[at + 1]) end
end

if receipt_key ~= '' then
    local clock = redis.call('TIME')
    local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
    for _, key in ipairs(redis.call('ZRANGE', expiries, '-inf', now, 'BYSCORE', 'LIMIT', 0, EXPIRED_AT_ONCE)) do
        redis.call('HDEL', receipts, key)
        redis.call('ZREM', expiries, key)
    end
    redis.call('HSET', receipts, receipt_key, receipt)
    redis.call('ZADD', expiries, now + receipt_ms, receipt_key)
    redis.call('PEXPIRE', receipts, receipt_ms)
    redis.call('PEXPIRE', expiries, receipt_ms)
end
return 1
