#include "backends/worker/backend.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backends/worker/tables.hpp"
#include "core/errors.hpp"
#include "core/json_object.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "reports/records/settings.hpp"

namespace kerncheck {
namespace {

/// Loading a framework from a cold disk can take this long.
constexpr Seconds time_to_start{120};
/// What an interpreter may expect a call to take. A preparation gets well over that, as the machine may be slow.
constexpr double timeouts_to_interpret = 2;

const std::string& describe_request() {
  static const std::string text = [] {
    Json request{{"call", "describe"}, {"protocol", protocol_version}};
    request.update(binding_tables());
    return to_text(request);
  }();
  return text;
}

double read_seconds(const Json& value, std::string_view key) {
  if (!value.is_number() || value < 0 || value > 1e9) reject_value(key, "a number of seconds", value);
  return value.get<double>();
}

Reply read_reply(const Json& answer) {
  Reply reply;
  reply.status = read_name<CallStatus>(required_key(answer, "status"), "status");
  // Only the harness can say that a worker crashed or timed out.
  if (reply.status > CallStatus::unavailable) {
    reject_value("status", "ok, unsupported, error or unavailable", name_of(reply.status));
  }
  if (const Json* v = find_key(answer, "message")) reply.message = read_string(*v, "message");
  if (const Json* v = find_key(answer, "route")) reply.route = read_string(*v, "route");
  if (const Json* v = find_key(answer, "plan")) {
    if (!v->is_object()) reject_value("plan", "a JSON object", *v);
    reply.plan = to_text(*v);
  }
  if (const Json* v = find_key(answer, "recoverable")) reply.is_recoverable = read_bool(*v, "recoverable");
  if (const Json* v = find_key(answer, "illegal_address")) reply.has_illegal_address = read_bool(*v, "illegal_address");
  if (const Json* v = find_key(answer, "workspace_overrun"))
    reply.workspace_overrun = read_bool(*v, "workspace_overrun");
  if (const Json* v = find_key(answer, "rivals")) reply.rivals = read_integer(*v, "rivals", 0, INT32_MAX);
  if (const Json* v = find_key(answer, "workspace_bytes"))
    reply.workspace_bytes = read_integer(*v, "workspace_bytes", 0, int64_t{1} << 53);
  if (const Json* v = find_key(answer, "seconds")) reply.seconds = read_seconds(*v, "seconds");
  if (const Json* v = find_key(answer, "copy_seconds")) reply.copy_seconds = read_seconds(*v, "copy_seconds");
  if (reply.status != CallStatus::ok && reply.message.empty()) reply.message = "no reason given";
  return reply;
}

}  // namespace

Backend::Backend(WorkerCommand command, Seconds timeout)
    : command_(std::move(command)),
      limits_(timeout, command_.is_built_in),
      log_(make_memory_file("kerncheck-worker-output")) {
  fcntl(log_.get(), F_SETFL, O_APPEND);
  start_worker();
}

void Backend::check_deadline() const {
  if (deadline_ && std::chrono::steady_clock::now() > *deadline_) throw OutOfTime();
}

void Backend::start_worker() {
  const auto start = std::chrono::steady_clock::now();
  has_seen_case_ = false;
  limits_.begin_worker();
  worker_ = std::make_unique<WorkerProcess>(command_, arena_.descriptor(), log_.get());
  Json answer;
  const Reply reply = call(describe_request(), time_to_start, &answer);
  time_starting_ += std::chrono::steady_clock::now() - start;
  try {
    if (reply.status != CallStatus::ok) {
      const std::string output = recent_output();
      const std::string cause =
          output.empty() ? reply.message : fmt::format("{}; it printed:\n{}", reply.message, output);
      const bool declined = reply.status == CallStatus::unavailable || reply.status == CallStatus::unsupported;
      if (declined || command_.is_built_in) throw BackendUnavailable(cause);
      throw InputError(cause);
    }
    const Json* description = find_key(answer, "description");
    const Description earlier =
        std::exchange(description_, description != nullptr ? description_from_json(*description) : Description{});
    // What the runs of an earlier worker have shown still holds.
    description_.is_interpreted |= earlier.is_interpreted;
    if (!earlier.caveats.empty()) description_.caveats = earlier.caveats;
    const Json* guard_pages = find_key(answer, "guard_pages");
    guard_pages_ = guard_pages != nullptr ? read_name<GuardPages>(*guard_pages, "guard_pages") : GuardPages::none;
    read_optional(answer, "series", takes_series_, read_bool);
    description_.name = Redaction(command_.environment).of(description_.name);
    if (description_.name.empty()) description_.name = std::filesystem::path(name()).stem();
  } catch (const InputError& error) {
    throw InputError(fmt::format("backend {}: {}", name(), error.what()));
  }
}

void Backend::set_unmapped_end(TensorEnd end) {
  const Paging paging{.unmapped_at = end,
                      .reads_past_end = description_.reads_past_end,
                      .keeps_other_guard = description_.memory != Memory::host,
                      .may_be_sparse = guard_pages_ == GuardPages::wide};
  arena_.set_paging(guard_pages_ != GuardPages::none ? std::optional(paging) : std::nullopt);
}

void Backend::ensure_worker() {
  if (worker_) return;
  try {
    start_worker();
  } catch (const InputError& error) {
    throw BackendUnavailable(error.what());
  }
}

Reply Backend::call(std::string request, Seconds limit, Json* answer, Seconds grace,
                    const WorkerProcess::Progress& progress) {
  const WorkerProcess::Answer received = worker_->exchange(std::move(request), limit, grace, progress);
  Reply reply{.status = received.status, .message = received.text, .site = received.site};
  stalls_ += received.is_late ? 1 : 0;
  if (received.status == CallStatus::ok) {
    const Redaction redaction(command_.environment);
    try {
      Json parsed = parse_json(received.text);
      redaction.apply_to(parsed);
      reply = read_reply(parsed);
      count_traffic(parsed);
      if (answer != nullptr) *answer = std::move(parsed);
    } catch (const InputError& error) {
      // The error quotes a piece of the line, which may be a piece of a value.
      const bool may_quote = redaction.of(received.text) == received.text;
      reply = {CallStatus::crash,
               fmt::format("the worker broke the protocol: {}",
                           may_quote ? error.what() : "its answer has a value of --backend-env, and is not shown")};
    }
  }
  // After a CUDA error such as an illegal address, every later call in the process fails too.
  const bool is_sticky =
      reply.status == CallStatus::error && description_.memory != Memory::host && !reply.is_recoverable;
  if (is_sticky || reply.status >= CallStatus::unavailable) end_worker();
  return reply;
}

void Backend::end_worker() {
  const auto start = std::chrono::steady_clock::now();
  has_plan_ = false;
  worker_.reset();
  time_starting_ += std::chrono::steady_clock::now() - start;
}

void Backend::refresh_worker() {
  if (!is_fresh()) end_worker();
}

Reply Backend::timed_call(std::string request, Json* answer, bool is_run) {
  const auto start = std::chrono::steady_clock::now();
  Reply reply = call(std::move(request), limits_.limit(), answer, limits_.grace());
  limits_.note(reply.status, std::chrono::steady_clock::now() - start, is_run);
  return reply;
}

Reply Backend::call_on_case(std::string_view name, const Case& problem, std::string_view algorithm, Json* answer,
                            const Json& further_keys) {
  check_deadline();
  release();
  // Every case passes here on its way to a worker, so no caller checks the domain.
  static const Domain undeclared;
  std::string exclusion = (description_.domain ? *description_.domain : undeclared).exclusion_of(problem);
  if (!exclusion.empty()) return {CallStatus::unsupported, std::move(exclusion)};
  ensure_worker();
  if (lseek(log_.get(), 0, SEEK_END) > 0 && ftruncate(log_.get(), 0) != 0)
    throw_errno("cannot clear the worker's output");
  const bool is_first_case = !std::exchange(has_seen_case_, true);
  limits_.begin_case(problem, description_, algorithm == every_algorithm);
  constexpr size_t most_keys = 6;
  Json request = object_with_room(most_keys);
  request["call"] = name;
  request["algorithm"] = algorithm;
  request.update(further_keys);
  std::string line = requests_.line(request, problem, name == "prepare" ? arena_.layout() : arena_.layout_of(problem));
  const auto start = std::chrono::steady_clock::now();
  Reply reply = timed_call(std::move(line), answer);
  time_planning_ += std::chrono::steady_clock::now() - start;
  // A GPU's libraries load their kernels on first use, which may be most of what a new worker costs.
  if (is_first_case && description_.memory != Memory::host) time_starting_ += std::chrono::steady_clock::now() - start;
  return reply;
}

std::vector<Algorithm> Backend::offered_algorithms(const Json& answer) const {
  const std::vector<Algorithm>& described = description_.algorithms;
  const Json* offers = find_key(answer, "algorithms");
  if (offers == nullptr || offers->empty()) return described.empty() ? std::vector{Algorithm{}} : described;
  std::vector<Algorithm> algorithms;
  for (const Json& offer : *offers) {
    const auto base = std::ranges::find(described, read_string(required_key(offer, "name"), "name"), &Algorithm::name);
    algorithms.push_back(algorithm_from_json(offer, base == described.end() ? Algorithm{} : *base));
  }
  return algorithms;
}

Reply Backend::supports(const Case& problem, std::string_view algorithm) {
  Json answer;
  Reply reply = call_on_case("supports", problem, algorithm, &answer, Json::object());
  if (reply.status != CallStatus::ok) return reply;
  try {
    reply.algorithms = offered_algorithms(answer);
  } catch (const InputError& error) {
    throw InputError(fmt::format("backend {}: in its answer to supports: {}", name(), error.what()));
  }
  if (algorithm == preferred_algorithm) {
    reply.algorithms.resize(1);
  } else if (algorithm != every_algorithm) {
    std::erase_if(reply.algorithms, [&](const Algorithm& offered) { return offered.name != algorithm; });
  }
  if (!reply.algorithms.empty()) return reply;
  return {CallStatus::unsupported, fmt::format("algorithm {} does not take the case", algorithm)};
}

Reply Backend::prepare(const Case& problem, std::string_view algorithm, std::span<const Role> constants,
                       passes::Batch* resident) {
  // The plan before may still use its tensors.
  check_deadline();
  release();
  arena_.lay_out(problem);
  Json keys{{"arena_bytes", arena_.layout().size}};
  if (const std::optional<int64_t> offset = arena_.page_plan_offset()) keys["page_plan"] = *offset;
  for (const Role role : constants) keys["constant"].push_back(tensor_name(problem, role));
  if (resident != nullptr) keys["passes"] = send(*resident);
  Reply reply = call_on_case("prepare", problem, algorithm, nullptr, keys);
  if (resident != nullptr) receive(*resident, keys["passes"]);
  has_plan_ = reply.status == CallStatus::ok;
  return reply;
}

Reply Backend::run(int rivals, bool resident) {
  check_deadline();
  // It is the commonest request by far, and has no text to escape.
  std::string request = R"({"call":"run")";
  if (rivals > 0) request += fmt::format(R"(,"rivals":{})", rivals);
  if (resident) {
    request += R"(,"resident":true)";
    ++traffic_["runs_kept_on_device"];
  }
  std::string interpreted_case;
  if (description_.is_interpreted && limits_.is_preparing()) {
    interpreted_case = to_text(case_to_json(arena_.problem()));
    const Seconds most = timeouts_to_interpret * limits_.full_timeout();
    if (!interpreted_cases_.contains(interpreted_case))
      request += fmt::format(R"(,"patience":{})", std::min(patience_.value_or(most), most).count());
  }
  const auto start = std::chrono::steady_clock::now();
  Json answer;
  Reply reply = timed_call(request + '}', &answer, true);
  time_running_ += std::chrono::steady_clock::now() - start;
  time_in_kernels_ += Seconds(reply.seconds.value_or(0));
  if (reply.status != CallStatus::unsupported && !interpreted_case.empty()) interpreted_cases_.insert(interpreted_case);
  try {
    if (reply.status <= CallStatus::error) learn_from_run(answer);
  } catch (const InputError& error) {
    end_worker();
    return {CallStatus::crash, fmt::format("the worker broke the protocol: {}", error.what())};
  }
  return reply;
}

Reply Backend::run(const Series& series) {
  check_deadline();
  const auto latest_call = [&] { return series.latest_call(arena_.bytes()); };
  const auto start = std::chrono::steady_clock::now();
  Reply reply = call(R"({"call":"run")" + series_keys(series) + '}', limits_.limit(), nullptr, {}, latest_call);
  const Seconds taken = std::chrono::steady_clock::now() - start;
  limits_.note(reply.status, taken / (latest_call() + 1), true);
  time_running_ += taken;
  time_in_kernels_ += Seconds(reply.seconds.value_or(0));
  // An earlier call's fault is reported in its place, so the same wait could be paid for case after case.
  has_hung_in_series_ |= reply.status == CallStatus::timeout;
  return reply;
}

void Backend::learn_from_run(const Json& answer) {
  if (const Json* v = find_key(answer, "interpreted")) description_.is_interpreted |= read_bool(*v, "interpreted");
  const Json* caveats = find_key(answer, "caveats");
  if (caveats == nullptr) return;
  if (!caveats->is_array()) reject_value("caveats", "a list", *caveats);
  for (const Json& item : *caveats) add_caveat(read_string(item, "each of caveats"));
}

void Backend::add_caveat(std::string caveat) {
  if (std::ranges::count(description_.caveats, caveat) == 0) description_.caveats.push_back(std::move(caveat));
}

Reply Backend::sample(const TimingOrder& order) {
  // More calls than these are only asked of a kernel that has been seen to be quick.
  const auto slow_calls = static_cast<double>(std::min<size_t>(order.calls.size(), 3));
  Json answer;
  Reply reply = call(to_text(timing_order_to_json(order)), limits_.limit(1 + slow_calls), &answer, limits_.grace());
  if (reply.status != CallStatus::ok) return reply;
  if (find_key(answer, "call_seconds") == nullptr) return {CallStatus::unsupported, "it gave no times"};
  try {
    reply.timed = timed_calls_from_json(answer, order.calls.size());
  } catch (const InputError& error) {
    end_worker();
    return {CallStatus::crash, fmt::format("the worker broke the protocol: {}", error.what())};
  }
  return reply;
}

Json Backend::machine_limits() {
  ensure_worker();
  Json answer;
  const Reply reply = call(R"({"call":"limits"})", limits_.full_timeout(), &answer, limits_.grace());
  return reply.status == CallStatus::ok ? answer : Json();
}

void Backend::pause() {
  if (worker_) worker_->pause();
}

Reply Backend::release() { return std::exchange(has_plan_, false) ? timed_call(R"({"call":"release"})") : Reply{}; }

std::map<std::string, int64_t> Backend::statistics() {
  Json answer;
  if (worker_) call(describe_request(), timeout(), &answer);
  std::map<std::string, int64_t> counts = traffic_;
  try {
    if (const Json* description = find_key(answer, "description"))
      counts.merge(description_from_json(*description).statistics);
  } catch (const InputError&) {
    // This comes at the end of a run, whose findings are worth more than its statistics.
  }
  return counts;
}

std::string Backend::recent_output() const {
  constexpr off_t most_kept = 2000;
  const off_t size = lseek(log_.get(), 0, SEEK_END);
  const Redaction redaction(command_.environment);
  std::string text(std::clamp<off_t>(size, 0, most_kept + static_cast<off_t>(redaction.reach())), '\0');
  text.resize(std::max<ssize_t>(0, pread(log_.get(), text.data(), text.size(), size - std::ssize(text))));
  text = redaction.of(text, std::max<off_t>(0, std::ssize(text) - most_kept));
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace kerncheck
