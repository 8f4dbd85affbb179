//! The diagnosis of a stop. The window, `triage` and the benchmarks all get theirs from here.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Instant;

use crate::diagnosis::retrace::Retracer;
use crate::diagnosis::{Hang, Report, Verdict, drivers_reason, explain_hang};
use crate::engine::Session;
use crate::engine::sources::Sources;
use crate::model::{Focus, StopReason};
use crate::source::gdb::Scope;

pub struct Diagnosis {
    /// `None` until it is known, and for a stop that is not about the GPU.
    pub report: Option<Result<Report, String>>,
    /// The driver's own words on a failed call.
    pub api_reason: Option<String>,
    /// Nothing more is on its way. A window shows the report before; a batch job waits for this.
    pub is_whole: bool,
    has_record: bool,
    pub(in crate::engine) epoch: u64,
    /// The thread that the debugger named.
    reported: Focus,
    /// Where the focus is, unless the user has moved it.
    placed: Focus,
    /// Whether the program may be sampled unasked: the user has not touched it since the attach.
    pub(in crate::engine) may_sample: bool,
    /// The focus stays where that left it, since the hang can take seconds.
    is_users_pause: bool,
    /// Whether the hang has been looked for.
    has_hang: bool,
    /// Samples that the hang may be compared with: the one before, or those of other dumps.
    pub(in crate::engine) earlier: Vec<Hang>,
    /// Tells the retrace that nobody waits for it any longer.
    is_dropped: Arc<AtomicBool>,
}

impl Drop for Diagnosis {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
    }
}

impl Diagnosis {
    /// `None` unless the session is stopped.
    pub(in crate::engine) fn start(session: &Session) -> Option<Self> {
        let reported = session.view()?.focus;
        let errors = match session.reason()? {
            StopReason::ApiError(_) => session.api_errors(),
            _ => Vec::new(),
        };
        Some(Self {
            report: None,
            api_reason: drivers_reason(&errors).map(str::to_owned),
            is_whole: false,
            has_record: false,
            epoch: session.epoch()?,
            reported,
            placed: reported,
            may_sample: false,
            is_users_pause: false,
            has_hang: false,
            earlier: Vec::new(),
            is_dropped: Arc::default(),
        })
    }

    /// Returns whether there is a new report.
    pub(in crate::engine) fn poll(&mut self, session: &Session, sources: &Sources) -> bool {
        let is_new = self.report.is_none();
        if is_new && let Some(fetched) = session.diagnosis(self.reported) {
            let error = fetched.fresh_error().map(|error| Err(error.to_owned()));
            self.report = fetched.fresh().cloned().map(Ok).or(error);
            if self.report.is_none() {
                return false;
            }
        }
        self.is_whole = true;
        // The program's output, or the source, may turn up later.
        if let Some(Ok(report)) = &mut self.report
            && let Some(finding) = report.finding.as_ref().filter(|it| it.lacks_assertion())
        {
            let place = session.info().zip(finding.line.as_ref());
            let source = place.map(|(info, line)| sources.document_at(&info.host, &line.file));
            let text = match &source {
                Some(Poll::Ready(Some(document))) => Some(document.text()),
                _ => None,
            };
            session.quote_assertion(report, text);
            self.is_whole = !matches!(source, Some(Poll::Pending));
        }
        let mut has_names = true;
        // A pause is frequent, and only Variables would show them.
        if let Some(Ok(report)) = &mut self.report
            && let Some(kernel) = report.kernel.filter(|_| report.arguments.is_none())
            && session.reason() != Some(&StopReason::Paused)
        {
            let fetched = session.arguments(kernel, sources);
            report.arguments = fetched.fresh().cloned();
            has_names = !fetched.is_stale;
        }
        self.is_whole &= has_names;
        let is_better = has_names && (self.retrace(session) || self.explain_hang(session, sources));
        let is_better = self.add_record(session) || is_better;
        is_better || (is_new && self.report.is_some())
    }

    /// Returns whether the report has just gained what the record knows.
    fn add_record(&mut self, session: &Session) -> bool {
        let (Some(Ok(report)), false) = (&mut self.report, self.has_record) else {
            return false;
        };
        // It is read while the rest is worked out.
        session.find_record();
        self.has_record = self.is_whole && session.add_record_to(report);
        self.is_whole = self.has_record;
        report.recorded.is_some()
    }

    /// Returns whether the report has just gained the retrace's answer.
    fn retrace(&mut self, session: &Session) -> bool {
        let Some(Ok(report)) = &mut self.report else {
            return false;
        };
        let (Some(finding), Some(kernel)) = (&mut report.finding, report.kernel) else {
            return false;
        };
        let (Some(question), Some(source)) = (finding.question.clone(), session.source()) else {
            return false;
        };
        let (arguments, is_dropped) = (report.arguments.clone(), self.is_dropped.clone());
        let fetched = session.compute("retrace", Scope::Stop, move |_| {
            let retracer = Retracer::new(source);
            retracer.name_arguments(kernel, arguments.unwrap_or_default());
            retracer.explain(kernel, &question, &is_dropped)
        });
        match (fetched.fresh(), fetched.fresh_error()) {
            (Some(retraced), _) => finding.add_retrace(retraced.clone()),
            (_, Some(_)) if !finding.culprits.is_empty() => {}
            (_, Some(error)) => {
                let why = error.trim_end_matches('.');
                (finding.reasons).push(format!("The threads cannot be retraced: {why}."));
            }
            _ => {
                self.is_whole = false;
                return false;
            }
        }
        finding.question = None;
        true
    }

    pub fn hang(&self) -> Option<&Hang> {
        self.report.as_ref()?.as_ref().ok()?.hang.as_ref()
    }

    /// Returns whether the report has just gained its hang.
    fn explain_hang(&mut self, session: &Session, sources: &Sources) -> bool {
        let (Some(Ok(report)), false) = (&mut self.report, self.has_hang) else {
            return false;
        };
        let (None, Some(info), Some(source)) = (&report.finding, session.info(), session.source())
        else {
            return false;
        };
        let is_live = session.can_resume();
        self.is_users_pause =
            session.reason() == Some(&StopReason::Paused) && self.earlier.is_empty();
        if report.groups.is_empty() {
            report.hang = (is_live && !self.earlier.is_empty()).then(Hang::ended);
            self.has_hang = true;
            return false;
        }
        let (source_text, is_dropped) = (sources.reader(&info.host), self.is_dropped.clone());
        let fetched = session.compute("hang", Scope::Stop, move |_| {
            let start = Instant::now();
            let hang = explain_hang(&source, &source_text, &is_dropped);
            tracing::info!("microseconds for the hang: {}", start.elapsed().as_micros());
            hang
        });
        self.has_hang = !fetched.is_stale;
        self.is_whole &= self.has_hang;
        let Some(mut hang) = fetched.fresh().cloned().flatten() else {
            return false;
        };
        if let Some(earlier) = self
            .earlier
            .iter()
            .rfind(|it| is_live || hang.is_comparable(it))
        {
            hang.compare(earlier);
        }
        report.add_hang(hang);
        true
    }

    /// The culprit, if the focus should move there from `focus`.
    pub(in crate::engine) fn take_culprit(&mut self, focus: Focus) -> Option<Focus> {
        let report = self.report.as_ref()?.as_ref().ok()?;
        // The guilty warp has exited, so there is nothing to focus.
        if focus.gpu().is_none() && report.finding.as_ref().is_some_and(|it| it.warp.is_none()) {
            return None;
        }
        let stuck = report
            .hang
            .as_ref()
            .filter(|it| it.verdict == Verdict::Stuck && !self.is_users_pause);
        // Without a warp, the culprit has left the GPU.
        let faulted = report.finding.as_ref().filter(|it| it.warp.is_some());
        let culprit = Focus::Gpu(stuck.map_or_else(|| faulted?.thread(), |it| it.root)?);
        (focus == self.placed && focus != culprit).then(|| {
            self.placed = culprit;
            culprit
        })
    }
}
