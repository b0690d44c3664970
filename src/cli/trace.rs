//! Listens to the spans of the libraries, for `--trace` and for the progress bar.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use tracing::field::Field;
use tracing::subscriber::Interest;
use tracing::{Metadata, span};
use tracing_chrome::{ChromeLayerBuilder, EventOrSpan, FlushGuard};
use tracing_subscriber::Registry;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use super::output::write_to;
use super::progress;
use super::status::Failure;

/// A timeline that is being recorded.
pub struct Trace<'a> {
    path: &'a Path,
    events: File,
    recording: FlushGuard,
}

impl<'a> Trace<'a> {
    /// Starts to record if there is a `path`, and to show progress if there is a terminal.
    pub fn start(path: Option<&'a Path>) -> Result<Option<Self>, Failure> {
        let shows_progress = progress::start();
        let Some(path) = path else {
            if shows_progress {
                _ = Registry::default().with(Steps { records: false }).try_init();
            }
            return Ok(None);
        };
        let scratch = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
        let (writer, events) =
            scratch.map_err(|error| Failure::io(format_args!("record a trace"), &error))?;
        let (timeline, recording) = ChromeLayerBuilder::new()
            .writer(writer)
            .include_args(true)
            .include_locations(false)
            .name_fn(Box::new(name_of))
            .build();
        _ = Registry::default().with(timeline).with(Steps { records: true }).try_init();
        Ok(Some(Self { path, events, recording }))
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        drop(self.recording);
        write_to(Some(self.path), |out| {
            self.events.rewind()?;
            io::copy(&mut self.events, out).map(drop)
        })
    }
}

/// The pass or check of a span, which names it better than `pass` does.
struct PassName(String);

fn name_of(event: &EventOrSpan<'_, '_, Registry>) -> String {
    match event {
        EventOrSpan::Span(span) => {
            span.extensions().get().map_or(span.name(), |PassName(name)| name).to_owned()
        }
        EventOrSpan::Event(event) => event.metadata().name().to_owned(),
    }
}

/// Counts the runs of passes and checks. Unless it records, no span is even made.
struct Steps {
    records: bool,
}

impl<S: tracing::Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Steps {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        if metadata.name() == "pass" {
            progress::step();
        }
        self.records
    }

    fn on_new_span(&self, attributes: &span::Attributes<'_>, id: &span::Id, cx: Context<'_, S>) {
        attributes.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            if let Some(span) = cx.span(id).filter(|_| field.name() == "pass") {
                span.extensions_mut().insert(PassName(format!("{value:?}").replace('"', "")));
            }
        });
    }
}
