#include "gpu/cudnn/engine.hpp"

#include <algorithm>

#include "ops/geometry.hpp"

namespace kerncheck::gpu::cudnn {

Engine::Engine(Descriptor finalized_configuration) : configuration(std::move(finalized_configuration)) {
  const Descriptor engine = configuration.part(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  index = engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
  numerical_notes = engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE);
  behavior_notes = engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE);
}

bool Engine::has(cudnnBackendNumericalNote_t note) const { return std::ranges::count(numerical_notes, note) != 0; }

bool Engine::has(cudnnBackendBehaviorNote_t note) const { return std::ranges::count(behavior_notes, note) != 0; }

std::vector<Engine> suggested_engines(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  std::vector<Descriptor> configurations;
  try {
    configurations = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                         .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                         .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
                         .finalize()
                         .parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  } catch (const Error& error) {
    if (!error.is_unsupported()) throw;
  }
  return {configurations.begin(), configurations.end()};
}

Engine engine_at(const Descriptor& graph, int64_t index) {
  const Descriptor engine = Descriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
                                .set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph)
                                .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, index)
                                .finalize();
  return Engine(Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).set(CUDNN_ATTR_ENGINECFG_ENGINE, engine).finalize());
}

Algorithm declaration_of(const Engine& engine, const lowering::ConvProblem& problem) {
  const DType factor = problem.tensors[factor_roles(problem.op)[0]].dtype;
  const DType output = problem.tensors[output_role(problem.op)].dtype;
  Algorithm algorithm{.accumulator = compute_type(factor),
                      .deterministic = !engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)};
  if (is_integer(factor)) return algorithm;
  // Tensor cores round f64 as IEEE 754 says, and truncate their f32 sums.
  algorithm.truncates = factor != DType::f64 && engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  if (factor == DType::f32 && algorithm.truncates) algorithm.input_rounding = InputRounding::tf32;
  if (factor == DType::f32 && engine.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)) {
    algorithm.input_rounding = InputRounding::f16;
  }
  if (engine.has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) algorithm.accumulator = output;
  if (engine.has(CUDNN_NUMERICAL_NOTE_FFT) || engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD)) {
    algorithm.kind = AlgorithmClass::transform;
  }
  return algorithm;
}

}  // namespace kerncheck::gpu::cudnn
