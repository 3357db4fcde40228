#include "properties/run/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/large/device_arena.hpp"
#include "properties/large/large_run.hpp"
#include "properties/run/same_bits.hpp"

namespace kerncheck {
namespace {

/// Of each input of a large case, before `prepare`. The first output, which is always sampled, starts its sum there.
constexpr size_t cleared_bytes_if_large = 1 << 18;

std::span<std::byte> bytes_spanned_by(const TensorView& tensor) {
  const int64_t elements = element_count(tensor.shape) == 0 ? 0 : spanned_elements(tensor.shape, tensor.strides);
  return {tensor.data, static_cast<size_t>(elements * size_of(tensor.dtype))};
}

size_t hash_of_bytes(const TensorView& tensor) {
  const std::span<std::byte> bytes = bytes_spanned_by(tensor);
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

Roles constant_inputs(const Case& problem, std::span<const Role> declared) {
  if (declared.empty() || is_in_place(problem)) return {};
  Roles roles = roles_of(problem);
  erase_if(roles,
           [&](Role role) { return role == output_role(problem.op) || std::ranges::count(declared, role) == 0; });
  return roles;
}

Reply Plan::open(const Case& problem, std::string_view algorithm) {
  backend_.release();
  problem_ = problem;
  algorithm_ = algorithm;
  constants_ = constant_inputs(problem, declared_);
  made_for_ = {};
  prepared_ = {};
  has_changed_constant_ = false;
  backend_.arena().lay_out(problem);
  if (!constants_.empty()) return {};
  passes::Batch none;
  return is_resident_ ? ask_backend(&none) : prepare();
}

Reply Plan::load(const Operands& inputs) {
  const Operands* held = std::get_if<Operands>(&made_for_);
  const auto is_held = [&](Role role) { return held != nullptr && have_same_bits((*held)[role], inputs[role]); };
  if (!std::ranges::all_of(constants_, is_held)) {
    Operands values;
    for (const Role role : constants_) values[role] = inputs[role];
    if (Reply reply = replace([&] { backend_.arena().load(values); }); reply.status != CallStatus::ok) return reply;
    made_for_ = std::move(values);
  }
  backend_.arena().load(inputs);
  return {};
}

Reply Plan::load(const ProbeOrder& order) {
  if (!is_resident_ && !is_quicker_to_seed(problem_)) return load(probe_data(problem_, order));
  Reply reply = prepare_for_large(order);
  if (reply.status != CallStatus::ok) return reply;
  if (is_resident_) {
    DeviceArena(passes_on(backend_), backend_.arena(), problem_, data_plan(problem_, order, true), order).fill();
  } else {
    load_large_probe(backend_.arena(), problem_, order);
  }
  return reply;
}

Reply Plan::prepare_for_large(const ProbeOrder& order) {
  if (constants_.empty()) return {};
  const ProbeOrder source = order_for(order, constants_.front());
  if (const ProbeOrder* held = std::get_if<ProbeOrder>(&made_for_); held != nullptr && *held == source) return {};
  Reply reply =
      is_resident_ ? replace_on_device(order) : replace([&] { load_large_probe(backend_.arena(), problem_, order); });
  if (reply.status == CallStatus::ok) made_for_ = source;
  return reply;
}

Reply Plan::release() {
  made_for_ = {};
  if (Reply released = backend_.release(); released.status != CallStatus::ok) return released;
  // The next `prepare` would clear the worker's log of it.
  if (const std::optional<MemoryFault> fault = backend_.arena().page_fault())
    return {CallStatus::error, fault->message};
  return {};
}

Reply Plan::replace(const std::function<void()>& fill_arena) {
  if (Reply released = release(); released.status != CallStatus::ok) return released;
  fill_arena();
  return prepare();
}

Reply Plan::replace_on_device(const ProbeOrder& order) {
  if (Reply released = release(); released.status != CallStatus::ok) return released;
  // The device has no memory for the case until `prepare`, so the first batch goes with that.
  const auto run_passes = [&](passes::Batch& batch) {
    backend_.has_plan() ? passes_on(backend_)(batch) : void(ask_backend(&batch));
  };
  DeviceArena memory(run_passes, backend_.arena(), problem_, data_plan(problem_, order, true), order);
  memory.fill_only(constants_);
  if (prepared_.status != CallStatus::ok || memory.are_intact(constants_)) return prepared_;
  return replace([&] { load_large_probe(backend_.arena(), problem_, order); });
}

Reply Plan::ask_backend(passes::Batch* resident) {
  const auto start = std::chrono::steady_clock::now();
  prepared_ = backend_.prepare(problem_, algorithm_, constants_, resident);
  time_to_prepare_ = std::chrono::steady_clock::now() - start;
  // A worker may refuse a case, or find no room for it, before it gets to the passes.
  const bool ended_early = prepared_.status == CallStatus::unsupported || prepared_.status == CallStatus::error;
  if (resident != nullptr && (!ended_early || resident->header().state != passes::BatchState::not_run))
    require_done(*resident);
  return prepared_;
}

Reply Plan::prepare() {
  const Arena& arena = backend_.arena();
  ByRole<size_t> hashes;
  for (const Role role : roles_of(problem_)) {
    if (std::ranges::count(constants_, role) != 0) {
      hashes[role] = hash_of_bytes(arena.view(role));
    } else if (role != output_role(problem_.op)) {
      // A plan that keeps what it finds here is then wrong whichever case came before.
      const std::span<std::byte> input = bytes_spanned_by(arena.view(role));
      const bool is_long = input.size() > cleared_bytes_if_large && is_large(problem_);
      std::ranges::fill(is_long ? input.first(cleared_bytes_if_large) : input, std::byte{});
    }
  }
  if (ask_backend(nullptr).status != CallStatus::ok) return prepared_;
  const auto changed =
      std::ranges::find_if(constants_, [&](Role role) { return hash_of_bytes(arena.view(role)) != hashes[role]; });
  has_changed_constant_ = changed != constants_.end();
  if (has_changed_constant_) {
    prepared_.status = CallStatus::error;
    prepared_.message = fmt::format("prepare changed the constant input {}; it must pack into memory of its own",
                                    tensor_name(problem_, *changed));
  }
  return prepared_;
}

}  // namespace kerncheck
