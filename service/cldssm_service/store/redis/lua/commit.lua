-- KEYS: five for each stream. ARGV: for each stream the expected id, revision and length ('' for any), the count of
-- arguments that follow, and its writes, each a verb with its operands.
-- Gives 0 for a stream that has moved on, and else the incidents that it has forgotten.
-- A script cannot roll back, so a stream's checks come before its first write.
local EXPIRED_AT_ONCE = 16
local head, log, receipts, expiries, incidents, forgotten
local at = 1

local function take()
    at = at + 1
    return ARGV[at - 1]
end

local write = {}
function write.set() redis.call('HSET', head, take(), take()) end
function write.drop() redis.call('HDEL', head, take()) end
function write.trim() redis.call('LTRIM', log, take(), -1) end
function write.prepend() redis.call('LPUSH', log, take()) end
function write.append() redis.call('RPUSH', log, take()) end

function write.raise()
    local field = take()
    if redis.call('HSET', head, field, take()) == 1 then redis.call('RPUSH', incidents, field) end
end

function write.retract()
    local field = take()
    if redis.call('HDEL', head, field) == 1 then redis.call('LREM', incidents, 1, field) end
end

function write.keep()
    local spare = redis.call('LLEN', incidents) - take()
    if spare > 0 then forgotten = redis.call('LPOP', incidents, spare) end
    for _, field in ipairs(forgotten) do redis.call('HDEL', head, field) end
end

function write.receipt()
    local key, value, milliseconds = take(), take(), take()
    local clock = redis.call('TIME')
    local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
    for _, old in ipairs(redis.call('ZRANGE', expiries, '-inf', now, 'BYSCORE', 'LIMIT', 0, EXPIRED_AT_ONCE)) do
        redis.call('HDEL', receipts, old)
        redis.call('ZREM', expiries, old)
    end
    redis.call('HSET', receipts, key, value)
    redis.call('ZADD', expiries, now + milliseconds, key)
    redis.call('PEXPIRE', receipts, milliseconds)
    redis.call('PEXPIRE', expiries, milliseconds)
end

local results = {}
for first = 1, #KEYS, 5 do
    head, log, receipts, expiries, incidents = unpack(KEYS, first, first + 4)
    local id, revision, length, count = take(), take(), take(), take()
    local found, next_stream = redis.call('HMGET', head, 'id', 'revision'), at + count
    local as_expected = (found[1] or id) == id and (found[2] or '0') == revision
        and (length == '' or redis.call('LLEN', log) == tonumber(length))
    forgotten = {}
    while as_expected and at < next_stream do write[take()]() end
    results[#results + 1], at = as_expected and forgotten or 0, next_stream
end
return results
