#include "reports/dashboard/page_data.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "ops/geometry.hpp"
#include "reports/claim_text.hpp"
#include "reports/finding_text.hpp"
#include "reports/formats/named_rows.hpp"
#include "reports/formats/run_text.hpp"

namespace kerncheck::dashboard {
namespace {

/// The page shows three digits, and five keep the ratio of two figures right to as many.
Json short_figure(formats::Figure figure) {
  if (!figure) return nullptr;
  const bool is_count = *figure == std::floor(*figure);
  return number_to_json(is_count ? *figure : std::strtod(fmt::format("{:.5g}", *figure).c_str(), nullptr));
}

Json fact_pairs(const std::vector<Fact>& facts) {
  Json pairs = Json::array();
  for (const Fact& fact : facts) pairs.push_back(Json::array({fact.label, visible(fact.text)}));
  return pairs;
}

Json page_values(const std::vector<Scalar>& values) {
  Json list = Json::array();
  for (const Scalar value : values) list.push_back(scalar_to_json(value, value.imag() != 0));
  return list;
}

Json page_finding(const AccuracyReport& report, size_t index) {
  const Finding& finding = report.findings[index];
  const Case& problem = finding.trial.problem;
  return {{"kind", name_of(finding.kind)},
          {"op", name_of(problem.op)},
          {"needs", visible(joined(finding.needs, ", "))},
          {"message", visible(finding.message)},
          {"known", finding.known_reason.has_value()},
          {"facts", fact_pairs(finding_facts(report, index))},
          {"replay", visible(finding.replay)},
          {"shape", shape_of(problem, output_role(problem.op))},
          {"want", page_values(finding.want)},
          {"got", page_values(finding.got)}};
}

Json page_report(const Report& report, const std::string& file) {
  const Environment& run = report.environment();
  const ReportKind kind = report.kind();
  Json object{{"file", visible(file)},
              {"kind", name_of(kind)},
              {"compares_accuracy", kind == ReportKind::comparison && report.comparison().of == ReportKind::accuracy},
              {"backend", visible(formats::tested_backend(report))},
              {"device", visible(run.description.device)},
              {"label", visible(run.label)},
              {"commit", visible(run.git_commit)},
              {"started", visible(run.started)},
              {"seed", std::to_string(run.seed)},
              {"scope", visible(formats::scope_of(report))},
              {"facts", fact_pairs(formats::run_facts(report))},
              {"claim", fact_pairs(claim_facts(report))},
              {"standing", name_of(conclusion_of(report))},
              {"counts", formats::counts_text(report)},
              {"judged", report.accuracy().counts.judged()},
              {"threshold", report.performance().settings.threshold},
              {"caveats", Json::array()},
              {"findings", Json::array()}};
  for (const std::string& caveat : formats::caveats_of(report)) object["caveats"].push_back(visible(caveat));
  for (size_t i = 0; i < report.accuracy().findings.size(); ++i)
    object["findings"].push_back(page_finding(report.accuracy(), i));
  return object;
}

template <class Row>
formats::Table with_names(formats::Table table, const std::vector<formats::Named<Row>>& rows) {
  table.columns.insert(table.columns.end(), {"title", "contender"});
  for (size_t i = 0; i < rows.size(); ++i)
    table.rows[i].insert(table.rows[i].end(), {rows[i].title, rows[i].contender});
  return table;
}

}  // namespace

Json PageData::packed(const formats::Table& table, SharedTexts& shared) {
  Json rows = Json::array();
  for (const std::vector<formats::Cell>& cells : table.rows) {
    Json texts = Json::object();
    Json& row = rows.emplace_back(Json::array({0}));
    shared.figure_columns.clear();
    for (size_t i = 0; i < cells.size(); ++i) {
      if (const auto* text = std::get_if<std::string>(&cells[i])) {
        texts[std::string(table.columns[i])] = visible(*text);
      } else if (const auto* flag = std::get_if<bool>(&cells[i])) {
        texts[std::string(table.columns[i])] = *flag;
      } else {
        shared.figure_columns.push_back(table.columns[i]);
        row.push_back(short_figure(std::get<formats::Figure>(cells[i])));
      }
    }
    row[0] = shared.text_numbers.try_emplace(to_text(texts), shared.text_numbers.size()).first->second;
  }
  return rows;
}

void PageData::add(const Report& report, const std::string& file) {
  Json object = page_report(report, file);
  const auto add_table = [&](const char* name, const formats::Table& table) {
    object["packed"][name] = packed(table, tables_[name]);
  };
  add_table("errors", formats::error_table(report));
  add_table("cases", formats::case_table(report));
  add_table("timings", with_names(formats::timing_table(report), formats::named_timings(report)));
  add_table("comparisons", with_names(formats::comparison_table(report), formats::named_comparisons(report)));
  add_table("changes", formats::change_table(report));
  reports_.push_back(to_text(object));
}

std::string PageData::inserted_into(std::string page, const std::string& title) const {
  std::vector<std::string> tables;
  for (const auto& [name, table] : tables_) {
    std::vector<std::string_view> texts(table.text_numbers.size());
    for (const auto& [text, number] : table.text_numbers) texts[number] = text;
    tables.push_back(fmt::format(R"("{}":{{"figures":{},"texts":[{}]}})", name, to_text(table.figure_columns),
                                 fmt::join(texts, ",")));
  }
  const std::string json = fmt::format(R"({{"title":{},"tables":{{{}}},"reports":[{}]}})", to_text(visible(title)),
                                       fmt::join(tables, ","), fmt::join(reports_, ",\n"));
  // Without `<`, nothing can end the script element or open a comment in it.
  std::string safe;
  for (const char& letter : json) safe += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  constexpr std::string_view marker = "/*{data}*/";
  const size_t place = page.find(marker);
  if (place == std::string::npos)
    throw InputError("the installed dashboard.html is damaged: it has no place for the data");
  return page.replace(place, marker.size(), safe);
}

}  // namespace kerncheck::dashboard
