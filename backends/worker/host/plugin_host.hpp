#pragma once

#include <list>

#include "backends/worker/host/call_memory.hpp"
#include "backends/worker/host/plugin_call.hpp"
#include "backends/worker/host/scattered_heap.hpp"

namespace kerncheck {

/// Answers the worker protocol's requests by calling a plugin.
class PluginHost {
 public:
  explicit PluginHost(std::string plugin_path) : plugin_path_(std::move(plugin_path)) {}

  PluginHost(const PluginHost&) = delete;
  PluginHost& operator=(const PluginHost&) = delete;
  /// The harness may leave without a release, after an error.
  ~PluginHost() { release(); }

  /// From a request's line to the reply's.
  std::string answer(const std::string& line);

 private:
  class Replies;
  /// One thread's tensors, workspace, stream and plan.
  struct Caller {
    Caller(Memory kind, CallMemory::Tensors tensors) : memory(kind, tensors) {}

    CallMemory memory;
    std::optional<PluginCall> prepared;
  };
  kerncheck_status describe(Replies& replies);
  kerncheck_status prepare(Caller& caller, const Json& request, Replies& replies);
  kerncheck_status run(const Json& request, Replies& replies);
  kerncheck_status run_series(const Json& request, Replies& replies);
  kerncheck_status sample(const Json& request, Replies& replies);
  kerncheck_status run_with_rivals(int64_t count, Replies& replies);

  void release(Caller& caller);
  void release();

  std::string plugin_path_;
  const kerncheck_backend* plugin_ = nullptr;
  Memory memory_kind_ = Memory::host;
  /// The first works on the arena. The others are its rivals, on private copies.
  std::list<Caller> callers_;
  std::string prepare_request_;
  ScatteredHeap heap_;
};

}  // namespace kerncheck
