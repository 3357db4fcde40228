#pragma once

#include <variant>

#include "backends/worker/backend.hpp"
#include "properties/judge/probe_data.hpp"

namespace kerncheck {

/// Those of the declared roles that are inputs of the case. A gradient writes a tensor that is constant elsewhere.
Roles constant_inputs(const Case& problem, std::span<const Role> declared);

/// A backend's plan for one case. Constant inputs must hold their values from `prepare` to `release`, so data goes into
/// the arena through this class, which replaces the plan whenever the data has other values for them.
class Plan {
 public:
  Plan(Backend& backend, Roles declared) : backend_(backend), declared_(std::move(declared)) {}

  /// While one lives, plans are made and large data is loaded on the device, and the arena does not go there.
  class Residence {
   public:
    explicit Residence(Plan& plan) : plan_(plan) { plan_.is_resident_ = true; }
    Residence(const Residence&) = delete;
    Residence& operator=(const Residence&) = delete;
    ~Residence() { plan_.is_resident_ = false; }

   private:
    Plan& plan_;
  };
  [[nodiscard]] bool is_resident() const { return is_resident_; }

  /// Turns to a case. If that has constant inputs, the backend is not asked until there are values for them.
  Reply open(const Case& problem, std::string_view algorithm);

  /// These two leave a plan for the data and, if the reply is ok, the data in the arena.
  Reply load(const Operands& inputs);
  /// By the quickest way for the case's size.
  Reply load(const ProbeOrder& order);
  /// Leaves a plan for the data that run_large_probe is about to load.
  Reply prepare_for_large(const ProbeOrder& order);

  [[nodiscard]] const Roles& constants() const { return constants_; }
  /// The answer to the latest `prepare`, and how long that took.
  [[nodiscard]] const Reply& prepared() const { return prepared_; }
  [[nodiscard]] Seconds time_to_prepare() const { return time_to_prepare_; }
  /// Whether that answer is an error only because `prepare` wrote to a constant input.
  [[nodiscard]] bool has_changed_constant() const { return has_changed_constant_; }

 private:
  Reply replace(const std::function<void()>& fill_arena);
  Reply prepare();
  Reply release();
  Reply replace_on_device(const ProbeOrder& order);
  Reply ask_backend(passes::Batch* resident);

  Backend& backend_;
  Roles declared_;
  Case problem_;
  std::string algorithm_;
  Roles constants_;
  /// What the backend's plan was made for: the constants' values, or in a large case what they are drawn from.
  std::variant<std::monostate, Operands, ProbeOrder> made_for_;
  Reply prepared_;
  Seconds time_to_prepare_{};
  bool has_changed_constant_ = false;
  bool is_resident_ = false;
};

}  // namespace kerncheck
