#pragma once

#include "gpu/cudnn/engine.hpp"

namespace kerncheck::gpu::cudnn {

/// What a finding keeps of an engine, as a JSON object: its number and notes, and cuDNN's own account of the plan,
/// which has the knobs and the problem. `plan` is null if it could not be made.
std::string plan_details(const Engine& engine, const Descriptor* plan);

}  // namespace kerncheck::gpu::cudnn
