#pragma once

#include <functional>

#include "gpu/cudnn/descriptor.hpp"

namespace kerncheck::gpu::cudnn {

/// One of a graph's engines, with its knobs set.
struct Engine {
  explicit Engine(Descriptor finalized_configuration);

  [[nodiscard]] bool has(cudnnBackendNumericalNote_t note) const;
  [[nodiscard]] bool has(cudnnBackendBehaviorNote_t note) const;

  /// The ways in which it splits each sum: 1 unless a knob says more.
  [[nodiscard]] int64_t split_count() const;
  /// The same engine and knobs, but with no split.
  [[nodiscard]] Engine unsplit() const;

  Descriptor configuration;
  /// Each kind of graph numbers its engines in its own way.
  int64_t index = 0;
  std::vector<cudnnBackendNumericalNote_t> numerical_notes;
  std::vector<cudnnBackendBehaviorNote_t> behavior_notes;
};

/// What a heuristic suggests, best first. An engine may come several times, with different knobs.
std::vector<Engine> suggested_engines(const Descriptor& graph, cudnnBackendHeurMode_t mode);

/// With its default knobs. Throws Error if it does not take the graph.
Engine engine_at(const Descriptor& graph, int64_t index);

/// The transform that cuDNN's Winograd kernels have for a problem's taps, if any: its tile is 13, 6 or, if small, 4.
std::optional<Winograd> winograd_of(const lowering::ConvProblem& problem, bool has_small_tile = false);

/// What the engine's notes and plan say of its arithmetic on a problem. The name is left to the caller.
/// `workspace_of` plans an engine, and is called only for one that splits its sums.
Algorithm declaration_of(const Engine& engine, const lowering::ConvProblem& problem,
                         const std::function<size_t(const Engine&)>& workspace_of);

/// What a finding keeps of an engine, as a JSON object: its number and notes, and cuDNN's own account of the plan,
/// which has the knobs and the problem. `plan` is null if it could not be made.
std::string plan_details(const Engine& engine, const Descriptor* plan);

}  // namespace kerncheck::gpu::cudnn
