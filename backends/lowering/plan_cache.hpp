#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace kerncheck::lowering {

struct CacheStatistics {
  int64_t hits = 0;
  int64_t misses = 0;
  int64_t evictions = 0;
  int64_t size = 0;
};

/// Keeps the most recently used plans. Safe for several threads. An evicted plan lives on while someone holds it.
template <class Key, class Plan>
class PlanCache {
 public:
  explicit PlanCache(size_t capacity) : capacity_(capacity) {}

  /// The plan for `key`, from `make()` if it is not here. If `make` throws, nothing changes.
  /// Planning happens under the lock, as planners are often not thread-safe themselves.
  template <class Make>
  std::shared_ptr<Plan> get(const Key& key, Make make) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = positions_.find(key); found != positions_.end()) {
      ++statistics_.hits;
      by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
      return found->second->second;
    }
    std::shared_ptr<Plan> plan = make();
    ++statistics_.misses;
    by_recency_.emplace_front(key, plan);
    positions_.emplace(key, by_recency_.begin());
    if (by_recency_.size() > capacity_) {
      ++statistics_.evictions;
      positions_.erase(by_recency_.back().first);
      by_recency_.pop_back();
    }
    statistics_.size = std::ssize(by_recency_);
    return plan;
  }

  CacheStatistics statistics() const {
    const std::scoped_lock lock(mutex_);
    return statistics_;
  }

 private:
  using Entries = std::list<std::pair<Key, std::shared_ptr<Plan>>>;

  size_t capacity_;
  mutable std::mutex mutex_;
  Entries by_recency_;
  std::map<Key, typename Entries::iterator> positions_;
  CacheStatistics statistics_;
};

}  // namespace kerncheck::lowering
