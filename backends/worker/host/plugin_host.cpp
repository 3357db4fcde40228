#include "backends/worker/host/plugin_host.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <latch>
#include <nlohmann/json.hpp>
#include <thread>

#include "backends/worker/host/debugger_hook.hpp"
#include "backends/worker/host/guard_pages.hpp"
#include "backends/worker/host/shared_library.hpp"
#include "backends/worker/protocol.hpp"
#include "core/errors.hpp"

namespace kerncheck {
namespace {

constexpr int64_t most_rivals = 64;

/// A mapping may reach past the end of its file, but touching it there is fatal.
int64_t arena_file_size() {
  struct stat status {};
  if (fstat(worker_arena_descriptor, &status) != 0) throw_errno("cannot find the arena");
  return status.st_size;
}

int64_t place_of_passes(const Json& request) {
  return read_integer(required_key(request, "passes"), "passes", 0, arena_file_size());
}

const kerncheck_backend* load_plugin(const std::string& path) {
  const SharedLibrary library = open_shared_library(path);
  if (library.handle == nullptr) throw InputError(fmt::format("cannot be loaded: {}", library.error));
  void* entry = dlsym(library.handle, "kerncheck_plugin");
  if (entry == nullptr) throw InputError("does not export the function kerncheck_plugin; see kerncheck/plugin.h");
  const kerncheck_backend* plugin = reinterpret_cast<decltype(&kerncheck_plugin)>(entry)();
  if (plugin == nullptr) throw InputError("kerncheck_plugin returned NULL");
  if (plugin->abi_version < 1 || plugin->abi_version > KERNCHECK_ABI_VERSION) {
    throw InputError(
        fmt::format("has ABI version {}, but this kerncheck takes 1 to {}; set abi_version to "
                    "KERNCHECK_ABI_VERSION and build against this kerncheck's header",
                    plugin->abi_version, KERNCHECK_ABI_VERSION));
  }
  if (plugin->run == nullptr) throw InputError("its kerncheck_backend has no run function");
  kerncheck_plugin_run = plugin->run;
  kerncheck_plugin_loaded();
  return plugin;
}

}  // namespace

/// Collects what a plugin says through kerncheck_reply. It never throws through the plugin's C frames.
class PluginHost::Replies : public kerncheck_reply {
 public:
  Replies() : kerncheck_reply{on_explain, on_describe, on_offer, on_route, on_plan} {}

  Json fields = Json::object();
  std::string misuse;

 private:
  static Replies& self(kerncheck_reply* reply) { return *static_cast<Replies*>(reply); }
  static const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

  Json parse_object(const char* text, std::string_view what) {
    try {
      Json value = parse_json(text != nullptr ? text : "{}");
      if (!value.is_object()) reject_value("it", "a JSON object", value);
      return value;
    } catch (const InputError& error) {
      misuse = fmt::format("{}: {}", what, error.what());
      return Json::object();
    }
  }

  static kerncheck_status on_explain(kerncheck_reply* reply, kerncheck_status status, const char* reason) {
    self(reply).fields["message"] = or_empty(reason);
    return status;
  }
  static void on_describe(kerncheck_reply* reply, const char* json) {
    self(reply).fields["description"] = self(reply).parse_object(json, "its description");
  }
  static void on_offer(kerncheck_reply* reply, const char* name, const char* json) {
    Json offer = self(reply).parse_object(json, "the declaration of an algorithm");
    offer["name"] = or_empty(name);
    self(reply).fields["algorithms"].push_back(std::move(offer));
  }
  static void on_route(kerncheck_reply* reply, const char* route) { self(reply).fields["route"] = or_empty(route); }

  static void on_plan(kerncheck_reply* reply, const char* json) {
    self(reply).fields["plan"] = self(reply).parse_object(json, "what it says of its plan");
  }
};

std::string PluginHost::answer(const std::string& line) {
  Replies replies;
  kerncheck_status status = KERNCHECK_OK;
  try {
    const Json request = parse_json(line);
    const Json& name = required_key(request, "call");
    const bool needs_plan = name == "run" || name == "sample" || name == "download";
    const bool needs_memory = name == "supports" || name == "prepare" || name == "limits" || name == "passes";
    if (callers_.empty() && (needs_plan || needs_memory)) {
      throw InputError("describe must come first");
    }
    if (needs_plan && !callers_.front().prepared) throw InputError("no case is prepared");
    // A plugin may allocate in any of the calls that come before its plan runs.
    if (!needs_plan) heap_.scatter();
    if (name == "describe") {
      status = describe(replies);
    } else if (name == "supports") {
      if (plugin_->supports != nullptr)
        status = plugin_->supports(&PluginCall(request, nullptr, memory_kind_).get(), &replies);
    } else if (name == "prepare") {
      release();
      prepare_request_ = line;
      status = prepare(callers_.front(), request, replies);
    } else if (name == "run") {
      status = find_key(request, "frames") != nullptr ? run_series(request, replies) : run(request, replies);
    } else if (name == "sample") {
      status = sample(request, replies);
    } else if (name == "limits") {
      replies.fields = parse_json(callers_.front().memory.clock().measure_limits());
    } else if (name == "passes") {
      callers_.front().memory.run_passes(place_of_passes(request));
    } else if (name == "download") {
      callers_.front().memory.download();
    } else if (name == "release") {
      release();
    } else {
      status = replies.explain(&replies, KERNCHECK_UNSUPPORTED, "the plugin host has no such call");
    }
    if (!replies.misuse.empty()) throw InputError(replies.misuse);
    if (static_cast<unsigned>(status) > KERNCHECK_UNAVAILABLE) {
      throw InputError(fmt::format("{} returned {}, which is no kerncheck_status", name.get<std::string>(),
                                   static_cast<int>(status)));
    }
  } catch (const BackendUnavailable& error) {
    status = replies.explain(&replies, KERNCHECK_UNAVAILABLE, error.what());
  } catch (const std::exception& error) {
    status = replies.explain(&replies, KERNCHECK_ERROR, error.what());
  }
  if (status == KERNCHECK_ERROR && !callers_.empty()) {
    kerncheck_pages_note_failure();
    if (callers_.front().memory.has_met_illegal_address()) replies.fields["illegal_address"] = true;
  }
  if (!callers_.empty() && !callers_.front().prepared) callers_.front().memory.end_plan();
  if (!callers_.empty() && memory_kind_ != Memory::host) {
    const Traffic traffic = callers_.front().memory.take_traffic();
    replies.fields["bytes_to_device"] = traffic.to_device;
    replies.fields["bytes_from_device"] = traffic.from_device;
  }
  replies.fields["status"] = name_of(static_cast<CallStatus>(status));
  return to_text(replies.fields);
}

kerncheck_status PluginHost::describe(Replies& replies) {
  if (plugin_ == nullptr) plugin_ = load_plugin(plugin_path_);
  const kerncheck_status status = plugin_->describe != nullptr ? plugin_->describe(&replies) : KERNCHECK_OK;
  if (status == KERNCHECK_OK && callers_.empty()) {
    if (const Json* v = find_key(replies.fields, "description")) memory_kind_ = description_from_json(*v).memory;
    callers_.emplace_back(memory_kind_, CallMemory::Tensors::shared);
  }
  if (status != KERNCHECK_OK) return status;
  replies.fields["guard_pages"] = name_of(callers_.front().memory.guard_pages());
  replies.fields["series"] = true;
  return status;
}

kerncheck_status PluginHost::prepare(Caller& caller, const Json& request, Replies& replies) {
  const int64_t file_bytes = arena_file_size();
  std::optional<int64_t> page_plan;
  if (const Json* v = find_key(request, "page_plan")) page_plan = read_integer(*v, "page_plan", 0, file_bytes);
  caller.memory.map_arena(read_integer(request.at("arena_bytes"), "arena_bytes", 1, file_bytes), page_plan);
  kerncheck_call& call = caller.prepared.emplace(request, &caller.memory, memory_kind_).get();
  call.stream = caller.memory.stream();
  const bool is_resident = find_key(request, "passes") != nullptr;
  if (is_resident) caller.memory.run_passes(place_of_passes(request));
  const bool moves_constants = !is_resident && find_key(request, "constant") != nullptr;
  if (moves_constants) caller.memory.upload();
  if (plugin_->prepare != nullptr) {
    const kerncheck_status status = plugin_->prepare(&call, &replies, &call.plan, &call.workspace_bytes);
    if (status != KERNCHECK_OK) {
      caller.prepared.reset();
      if (status == KERNCHECK_ERROR && caller.memory.is_usable()) replies.fields["recoverable"] = true;
      return status;
    }
  }
  try {
    if (moves_constants) caller.memory.download();
    call.workspace = caller.memory.reserve_workspace(call.workspace_bytes);
  } catch (...) {
    release(caller);
    throw;
  }
  replies.fields["workspace_bytes"] = call.workspace_bytes;
  return KERNCHECK_OK;
}

kerncheck_status PluginHost::run(const Json& request, Replies& replies) {
  Caller& caller = callers_.front();
  const bool is_resident = find_key(request, "resident") != nullptr;
  caller.memory.before_run(is_resident);
  const int64_t rivals = read_integer(request.value("rivals", Json(0)), "rivals", 0, most_rivals);
  const auto start = std::chrono::steady_clock::now();
  const kerncheck_status status =
      rivals > 0 ? run_with_rivals(rivals, replies) : plugin_->run(&caller.prepared.value().get(), &replies);
  // A kernel may have written before it refused.
  if (status != KERNCHECK_OK && status != KERNCHECK_UNSUPPORTED) return status;
  caller.memory.synchronize();
  replies.fields["seconds"] = seconds_since(start);
  if (!caller.memory.after_run(is_resident)) replies.fields["workspace_overrun"] = true;
  replies.fields["copy_seconds"] = caller.memory.copy_seconds();
  return status;
}

kerncheck_status PluginHost::run_series(const Json& request, Replies& replies) {
  CallMemory& memory = callers_.front().memory;
  kerncheck_status status = KERNCHECK_OK;
  double seconds = 0;
  const auto end = memory.run_series(series_from_json(request, memory.arena_bytes(), arena_file_size()), [&] {
    replies.fields.clear();
    const auto start = std::chrono::steady_clock::now();
    status = plugin_->run(&callers_.front().prepared.value().get(), &replies);
    if (status != KERNCHECK_OK && status != KERNCHECK_UNSUPPORTED) return CallMemory::CallEnd::failed;
    memory.synchronize();
    seconds += seconds_since(start);
    return status == KERNCHECK_OK && replies.misuse.empty() ? CallMemory::CallEnd::ok : CallMemory::CallEnd::refused;
  });
  if (end.has_gone_past) {
    replies.fields.clear();
    replies.misuse.clear();
    status = KERNCHECK_OK;
  }
  if (!end.is_workspace_intact) replies.fields["workspace_overrun"] = true;
  replies.fields["seconds"] = seconds;
  return status;
}

kerncheck_status PluginHost::sample(const Json& request, Replies& replies) {
  Caller& caller = callers_.front();
  const kerncheck_call& call = caller.prepared.value().get();
  kerncheck_status status = KERNCHECK_OK;
  const auto run_once = [&] { return (status = plugin_->run(&call, &replies)) == KERNCHECK_OK; };
  const TimedCalls timed = caller.memory.time_calls(
      timing_order_from_json(request, caller.memory.arena_bytes(), arena_file_size()), run_once);
  replies.fields.update(parse_json(caller.memory.clock().take_readings()));
  if (status != KERNCHECK_OK) return status;
  if (!caller.memory.after_run()) replies.fields["workspace_overrun"] = true;
  replies.fields["call_seconds"] = timed.seconds;
  replies.fields["differing"] = timed.differing;
  return status;
}

kerncheck_status PluginHost::run_with_rivals(int64_t count, Replies& replies) {
  while (std::ssize(callers_) <= count) callers_.emplace_back(memory_kind_, CallMemory::Tensors::own);
  // The first has its plan already.
  for (Caller& rival : callers_) {
    if (rival.prepared) continue;
    const kerncheck_status status = prepare(rival, parse_json(prepare_request_), replies);
    if (status != KERNCHECK_OK) return status;
  }
  replies.fields["rivals"] = std::ssize(callers_) - 1;
  std::latch started(std::ssize(callers_));
  std::vector<std::jthread> threads;
  for (auto rival = std::next(callers_.begin()); rival != callers_.end(); ++rival) {
    threads.emplace_back([&, rival, call = &rival->prepared->get()](const std::stop_token& stop) {
      rival->memory.attach_thread();
      started.count_down();
      // Only the first caller is judged. A rival that fails has nothing more to contribute.
      Replies ignored;
      while (!stop.stop_requested() && plugin_->run(call, &ignored) == KERNCHECK_OK) std::this_thread::yield();
    });
  }
  started.arrive_and_wait();
  return plugin_->run(&callers_.front().prepared.value().get(), &replies);
}

void PluginHost::release(Caller& caller) {
  if (caller.prepared && plugin_->release != nullptr) plugin_->release(caller.prepared->get().plan);
  caller.prepared.reset();
}

void PluginHost::release() {
  for (Caller& caller : callers_) release(caller);
}

}  // namespace kerncheck
