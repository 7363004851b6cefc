//! The manual's chart: the time of a plan against the size of the stack.

use std::error::Error;

use plotters::prelude::*;
use steadyiam_testkit::tools::project_root;

const PATH: &str = "docs/reference/plan-times.svg";
/// In the order of the contenders. Readers who confuse red and green can tell these apart.
const LINES: [(&str, RGBColor); 3] = [
    ("stock (hashicorp/aws)", RGBColor(213, 94, 0)),
    ("steadyiam", RGBColor(0, 114, 178)),
    ("floor (the CLI alone)", RGBColor(110, 110, 110)),
];

/// A stack's number of resources, and each contender's seconds.
pub(crate) type Point = (usize, Vec<f64>);

pub(crate) fn draw(points: &[Point]) -> Result<(), Box<dyn Error>> {
    let path = project_root().join(PATH);
    let area = SVGBackend::new(&path, (720, 400)).into_drawing_area();
    area.fill(&WHITE)?;
    let widest = points.iter().map(|(resources, _)| *resources as f64).fold(0.0, f64::max);
    let slowest = points.iter().flat_map(|(_, seconds)| seconds.iter().copied()).fold(0.0, f64::max);
    let mut chart = ChartBuilder::on(&area)
        .caption("A plan that finds no change, on moto (not AWS)", ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(48)
        .build_cartesian_2d(0.0..widest * 1.03, 0.0..slowest * 1.1)?;
    let whole = |number: &f64| format!("{number:.0}");
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).label_style(("sans-serif", 15));
    mesh.x_desc("IAM resources").y_desc("Seconds").x_label_formatter(&whole).y_label_formatter(&whole).draw()?;
    for (contender, (name, colour)) in LINES.into_iter().enumerate() {
        let line = points.iter().map(|(resources, seconds)| (*resources as f64, seconds[contender]));
        let series = chart.draw_series(LineSeries::new(line, colour.filled().stroke_width(2)).point_size(4))?;
        series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2)));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font(("sans-serif", 16)).draw()?;
    area.present()?;
    println!("\nWrote {PATH}.");
    Ok(())
}
