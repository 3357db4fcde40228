#include <fmt/format.h>

#include "cli/backend_choice.hpp"
#include "cli/progress.hpp"
#include "core/errors.hpp"
#include "reports/domain_summary.hpp"

namespace kerncheck {
namespace {

struct BackendsArguments {
  BackendChoice choice;
  std::vector<std::string> names;
};

int list_backends(const BackendsArguments& arguments) {
  const Palette palette = output_palette();
  const bool lists_all = arguments.names.empty();
  int status = exit_held;
  for (const std::string& name : lists_all ? built_in_backends() : arguments.names) {
    try {
      const std::unique_ptr<Backend> backend = arguments.choice.start(name);
      const Description& description = backend->description();
      print_out(fmt::format("{}    {}\n", palette.good("usable"), backend_text(name, description)));
      const std::vector<std::string> regions = domain_summary(description.domain.value_or(Domain{}));
      if (!regions.empty()) print_out(fmt::format("          takes {}\n", fmt::join(regions, "\n             or ")));
    } catch (const BackendUnavailable& error) {
      print_out(fmt::format("{}  {}: {}\n", palette.notable("unusable"), name, error.what()));
      if (!lists_all) status = exit_nothing_judged;
    }
  }
  return status;
}

}  // namespace

void add_backends_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<BackendsArguments>();
  CLI::App& command =
      *app.add_subcommand("backends", "Say which backends work here, with their versions, and why the others do not");
  command
      .add_option("BACKEND", arguments->names, "Only these; exit 3 if one is not usable. Default: the built-in ones")
      ->type_name("");
  command.add_option("--backend-env", arguments->choice.environment, "Set a variable in the workers; may be repeated")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  command.add_option("--device", arguments->choice.device, "The GPU to try them on")->type_name("N");
  command.callback([arguments, &status] { status = list_backends(*arguments); });
}

}  // namespace kerncheck
