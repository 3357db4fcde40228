#pragma once

#include "properties/strategy.hpp"

namespace kerncheck {

extern const DrawStrategy& conv_drawing;
extern const ShrinkStrategy& conv_shrinking;
extern const ProjectStrategy& conv_projecting;
extern const ExplainStrategy& conv_explaining;
extern const ErrorModel& conv_errors;

}  // namespace kerncheck
