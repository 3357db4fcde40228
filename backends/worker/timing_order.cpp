#include "backends/worker/timing_order.hpp"

#include <nlohmann/json.hpp>

namespace kerncheck {

Json timing_order_to_json(const TimingOrder& order) {
  return {{"call", "time"},
          {"iterations", order.iterations},
          {"reload", order.reload},
          {"stamps", order.stamps},
          {"restore_offset", order.restore_offset},
          {"restore_bytes", order.restore_bytes},
          {"evict_bytes", order.evict_bytes}};
}

TimingOrder timing_order_from_json(const Json& request, int64_t arena_bytes) {
  const auto integer = [&](const char* key, int64_t lowest, int64_t highest) {
    return read_integer(required_key(request, key), key, lowest, highest);
  };
  TimingOrder order{.iterations = integer("iterations", 1, INT32_MAX),
                    .reload = read_bool(required_key(request, "reload"), "reload"),
                    .restore_offset = integer("restore_offset", 0, arena_bytes),
                    .evict_bytes = integer("evict_bytes", 0, INT32_MAX)};
  order.restore_bytes = integer("restore_bytes", 0, arena_bytes - order.restore_offset);
  for (const Json& stamp : required_key(request, "stamps"))
    order.stamps.push_back(read_integer(stamp, "stamps", 0, arena_bytes - 1));
  return order;
}

}  // namespace kerncheck
