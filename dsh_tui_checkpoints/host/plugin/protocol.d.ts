// Generated from the server's structs. Do not edit it; run `python -m tests.host.declarations`.

/** The requests that the server answers. */
export interface Methods {
  "hello": { params: Hello; result: Welcome }
  "host.facts": { params: HostFacts; result: null }
  "ping": { params: Empty; result: null }
  "model.tool": { params: ToolUse; result: ToolText | ToolQuestion }
  "model.approval": { params: ToolAnswer; result: ToolText }
  "http": { params: HttpRequest; result: HttpResponse }
  "command": { params: Command; result: CommandReply }
  "session.created": { params: Opened; result: Array<RewindQuestion> | null }
  "session.disposed": { params: Event; result: null }
  "turn.start": { params: TurnStart; result: null }
  "turn.prompt": { params: Prompt; result: null }
  "turn.cause": { params: Cause; result: null }
  "turn.flush": { params: Event; result: null }
  "turn.release": { params: Release; result: null }
  "turn.end": { params: TurnEnd; result: TurnRecorded }
  "tool.start": { params: ToolStart; result: null }
  "tool.end": { params: ToolEnd; result: null }
  "model.note": { params: Event; result: Note | null }
  "terminal.found": { params: Empty; result: null }
  "rewind.apply": { params: RewindChoice; result: StatusLine }
  "scene.prepare": { params: Empty; result: null }
  "scene.open": { params: SceneOpen; result: null }
  "scene.input": { params: SceneInput; result: null }
  "comments.delivered": { params: CommentsDelivered; result: null }
}

/** What the server sends unasked, as the arguments of a listener. */
export interface Notifications {
  "problem": [Problem]
  "rescue": [RescueNotice]
  "status": [StatusLine]
  "review": [ReviewLine]
  "scene.frame": [Frame]
  "scene.closed": [SceneClosed]
}

/** The routes under `/api/checkpoints.`. */
export interface Routes {
  "turns": { method: "GET"; params: TurnsRequest; result: TurnsReply }
  "notice": { method: "GET"; params: NoticeRequest; result: NoticeReply }
  "plan": { method: "POST"; params: PlanRequest; result: PlanReply }
  "diff": { method: "GET"; params: DiffRequest; result: DiffReply }
  "restore": { method: "POST"; params: RestoreRequest; result: RestoreReply }
  "undo": { method: "POST"; params: UndoRequest; result: RestoreReply }
  "page.rows": { method: "POST"; params: RowsRequest; result: RowsReply }
  "page.open": { method: "POST"; params: OpenRequest; result: PlanView }
  "page.view": { method: "POST"; params: ViewRequest; result: PlanView }
  "page.diff": { method: "POST"; params: PlannedDiffRequest; result: FileDiff }
  "page.apply": { method: "POST"; params: Selection; result: Outcome }
  "page.openUndo": { method: "POST"; params: UndoRequest; result: PlanView }
  "review.view": { method: "POST"; params: ReviewRequest; result: ReviewView }
  "review.keep": { method: "POST"; params: Target; result: KeepReply }
  "review.takeBack": { method: "POST"; params: TakeBackRequest; result: KeepReply }
  "review.reject": { method: "POST"; params: Target; result: PlanView }
  "review.comment": { method: "POST"; params: CommentRequest; result: Done }
  "review.editComment": { method: "POST"; params: EditCommentRequest; result: Done }
  "review.draft": { method: "POST"; params: DraftRequest; result: Draft }
  "review.handedOver": { method: "POST"; params: HandedOverRequest; result: Done }
}

/** The running turn has had a message that the user did not type, from a source of this `kind`. */
export interface Cause {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  kind: string
}

/** The user has ticked or unticked one `path`, or else all that match `filter`. */
export interface Choice {
  ticked: boolean
  path?: string | null
  filter?: string
}

/** The user has typed `/checkpoints`, followed by `input`. */
export interface Command {
  session: SessionInfo
  input?: string
  scenes?: boolean
  key?: string | null
}

/** One of: lines to print, the order to open the panel, or questions to ask. */
export interface CommandReply {
  lines: Array<string>
  open: string | null
  questions: Array<RewindQuestion>
}

/** Comments on a line of a file that was shown, by the numbers of its `DiffLine`. With neither, on the file. */
export interface CommentRequest {
  reviewId: string
  path: string
  text: string
  old?: number | null
  new?: number | null
}

/** The message of a `Handover` is in the session's log, so its comments need wait no longer. */
export interface CommentsDelivered {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  workspace: string
  numbers: Array<number>
}

/** Some changed lines, with those around them. */
export interface DiffHunk {
  title: string
  lines: Array<DiffLine>
}

/** One line of a diff. Its numbers count from 1. */
export interface DiffLine {
  kind: "added" | "removed" | "same"
  old: number | null
  new: number | null
  parts: Array<string>
}

/** One file of a plan, as a patch from its present state to its planned one. */
export interface DiffReply {
  path: string
  diff: string
  rescued: boolean
  truncated: boolean
}

/** Asks for one file of a plan. */
export interface DiffRequest {
  planId: string
  path: string
}

/** The reply to a request that has nothing to tell. */
export interface Done {
  truncated: boolean
}

/** The message that the comments with these numbers make. */
export interface Draft {
  text: string
  numbers: Array<number>
  truncated: boolean
}

/** Asks for the waiting comments as one message. */
export interface DraftRequest {
  sessionId: string
  place: string
}

/** Changes a comment. An empty text deletes it. */
export interface EditCommentRequest {
  sessionId: string
  place: string
  number: number
  text: string
}

/** The parameters of a request that needs none. */
export interface Empty {
}

/** Something that happened in a session. Both times are in milliseconds, on the host's monotonic clock. */
export interface Event {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
}

/** One file's lines, or the words that stand in for them. */
export interface FileDiff {
  notes: Array<string>
  hunks: Array<DiffHunk>
  truncated: boolean
}

/** A changed file. Its paths are quoted as git quotes them. */
export interface FileJson {
  path: string
  oldPath: string | null
  status: string
  added: number | null
  removed: number | null
  binary: boolean
  folder: boolean
  reason: string | null
  optional: boolean
  outside: boolean
  doubtful: boolean
  rescued: boolean
  lost: string | null
  notes: Array<string>
}

/** The lines of a panel that have changed, by number, as ANSI text. */
export interface Frame {
  scene: number
  lines: Record<number, string>
  height: number
}

/** These comments are in the prompt box, so they wait no longer. */
export interface HandedOverRequest {
  sessionId: string
  place: string
  numbers: Array<number>
}

/** Has the host give review comments to the agent, as a message of the user's. They have these `numbers`. */
export interface Handover {
  text: string
  workspace: string
  numbers: Array<number>
  failureText: string
}

/** The plugin's first request, with the profile's settings. */
export interface Hello {
  config?: unknown
  host?: number | null
}

/** What only the plugin can find out about the host. It is sent before `Hello`, and again when it changes. */
export interface HostFacts {
  language: "en" | "zh"
  warnings: Array<string>
}

/** A request to one of the routes, as it came. */
export interface HttpRequest {
  route: string
  query?: Record<string, string>
  body?: string
}

/** The status of a route's reply, and its JSON. */
export interface HttpResponse {
  status: number
  body: string
}

/** What a keep did, or the taking back of one. `keep` is the number by which it can be taken back. */
export interface KeepReply {
  text: string
  keep: number | null
  truncated: boolean
}

/** What the model must hear before its next step. */
export interface Note {
  text: string
}

/** One line, from the call that deleted guarded files or lost commits until the user's next turn. */
export interface NoticeReply {
  notice: string | null
  truncated: boolean
}

/** Asks what a conversation's running turn has destroyed so far. */
export interface NoticeRequest {
  sessionId: string
}

/** Asks for a plan, and for the first view of it. */
export interface OpenRequest {
  sessionId: string
  place: string
  turn: number
  action: "restore" | "retry" | "revert"
}

/** The host has made a session, or opened a stored one. */
export interface Opened {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  reopened?: boolean
  lastShared?: [number, number] | null
}

/** What a write did, in sentences. `operation` is its number, or None if nothing was written. */
export interface Outcome {
  text: string
  complete: boolean
  operation: number | null
  undoId: string | null
  truncated: boolean
}

/** Which part of the files that match the filter is given. `first` counts from zero. */
export interface Paging {
  page: number
  pages: number
  first: number
  matching: number
  size: number
}

/** A plan. It is never shortened, since it must show all that it would write. */
export interface PlanReply {
  planId: string
  expiresAt: number
  warnings: Array<string>
  summary: string
  fileCount: number
  files: Array<FileJson>
  truncated: boolean
}

/** Asks what going back would change, in the whole workspace or in the files and folders `paths`. */
export interface PlanRequest {
  sessionId: string
  turn: number
  side?: "end" | "start"
  paths?: Array<string> | null
  markers?: boolean
}

/** A plan, as the user's choices leave it. */
export interface PlanView {
  dialogId: string
  about: Array<string>
  warnings: Array<string>
  summary: string
  selected: string
  total: number
  files: Array<PlannedFile>
  paging: Paging
  conflictQuestion: string | null
  conflicts: "leave" | "markers" | null
  choicesMade: number
  writes: boolean
  isPlain: boolean
  forkAt: number | null
  truncated: boolean
}

/** Asks what a dialog's plan would do to one file, or where it conflicts. */
export interface PlannedDiffRequest {
  dialogId: string
  path: string
  conflicts?: "leave" | "markers" | null
}

/** A file in a plan. */
export interface PlannedFile {
  path: string
  name: string
  added: number | null
  removed: number | null
  notes: Array<string>
  alarming: boolean
  hasDiff: boolean
  box: "none" | "off-limits" | "ticked" | "unticked"
  inConflict: boolean
}

/** A warning, which stays on the screen until a turn is recorded without trouble. */
export interface Problem {
  text: string
}

/** What the user typed for the running turn. */
export interface Prompt {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  text: string
}

/** What a route gives with any status but 200. */
export interface Refusal {
  code: string
  message: string
}

/** The plugin has given up waiting for checkpoints, and lets the rest of the turn's tools run at once. */
export interface Release {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  first: boolean
}

/** Says that a call has deleted guarded files or lost commits. It replaces the one before, and None clears it. */
export interface RescueNotice {
  text: string | null
}

/** What a restore or an undo did. It has no `undo_id` if there was nothing to write. */
export interface RestoreReply {
  undoId: string | null
  written: Array<string>
  skipped: Array<SkippedJson>
  truncated: boolean
}

/** Applies a plan, or exactly its items `paths`, which may be optional ones. */
export interface RestoreRequest {
  planId: string
  paths?: Array<string> | null
}

/** What can be kept or rejected by itself: a hunk, a new name or mode, or else a whole file. */
export interface ReviewItem {
  title: string
  lines: Array<DiffLine>
  open: boolean
  state: string | null
  canReject: boolean
  warning: string | null
}

/** How much there is to review, for the same line. None if there is nothing. */
export interface ReviewLine {
  text: string | null
}

/** Asks for a turn's changes, or with no `turn` for all that is unreviewed, and for one file of them. */
export interface ReviewRequest {
  sessionId: string
  place: string
  turn?: number | null
  reviewId?: string | null
  filter?: string
  path?: string | null
  page?: number
  moveOn?: boolean
}

/** One page of a review's files, and the changes to one of them. */
export interface ReviewView {
  reviewId: string
  summary: string
  total: number
  filter: string
  hasOpen: boolean
  files: Array<ReviewedFile>
  paging: Paging
  shown: ShownFile | null
  comments: Array<WaitingComment>
  truncated: boolean
}

/** A file in a review. */
export interface ReviewedFile {
  path: string
  name: string
  added: number | null
  removed: number | null
  notes: Array<string>
  alarming: boolean
  hasDiff: boolean
  open: boolean
}

/** Has the host rewind the conversation to before the turn that began with the event `seq`. */
export interface Rewind {
  seq: number | null
  failureText: string
}

/** The user has chosen to apply the plan of a `RewindOption`. */
export interface RewindChoice {
  session: SessionInfo
  plan: string
  key?: string | null
}

/** One answer to a `RewindQuestion`, with the plan that it applies, if any. */
export interface RewindOption {
  label: string
  description: string
  plan: string | null
}

/** Asks whether the files should go back too, after the user has rewound the conversation. */
export interface RewindQuestion {
  title: string
  options: Array<RewindOption>
}

/** A restore, revert or reject that was aimed at a row's turn. It has no `undo_id` once all of it is undone. */
export interface RowOperation {
  number: number
  text: string
  undoId: string | null
  folded: boolean
}

/** Those of the asked turns that are recorded, and what is wrong with recording, if anything. */
export interface RowsReply {
  rows: Array<TurnRow>
  revision: string
  problem: string | null
  hasMoved: boolean
  truncated: boolean
}

/** Asks for the rows that are on the page. */
export interface RowsRequest {
  sessionId: string
  turns: Array<number>
}

/** A panel has ended, and leaves `text` for the status line. */
export interface SceneClosed {
  scene: number
  text: string
  rewind: Rewind | null
  handover: Handover | null
}

/** One of: keys as the terminal sent them, pasted text, a new size, or the end. */
export interface SceneInput {
  scene: number
  keys?: string | null
  paste?: string | null
  size?: [number, number] | null
  close?: boolean
}

/** Starts a panel. The plugin numbers its scenes, so that a closing one cannot draw into the next. */
export interface SceneOpen {
  scene: number
  session: SessionInfo
  size: [number, number]
  theme?: string
  workspace?: string | null
  key?: string | null
}

/** What the user has chosen in a dialog. A later choice overrides an earlier one. */
export interface Selection {
  dialogId: string
  choices?: Array<Choice>
  conflicts?: "leave" | "markers" | null
}

/** A session as the plugin describes it. A fork shares its parent's events below the number `inherited`. */
export interface SessionInfo {
  id: string
  cwd: string
  parent?: string | null
  inherited?: number
  subagent?: boolean
  directory?: string | null
}

/** The file whose changes are on the screen, and the paths of its neighbours in the list. */
export interface ShownFile {
  file: ReviewedFile
  notes: Array<string>
  items: Array<ReviewItem>
  previous: string | null
  next: string | null
}

/** A path that a restore left alone, and why, in words. */
export interface SkippedJson {
  path: string
  reason: string
}

/** The news on the line above the prompt. None clears it. */
export interface StatusLine {
  text: string | null
  invites: boolean
}

/** Makes what a keep kept unreviewed again. */
export interface TakeBackRequest {
  sessionId: string
  place: string
  keep: number
}

/** What is unreviewed in a list that was shown, or in one file of it; or else one item of that file. */
export interface Target {
  reviewId: string
  path?: string | null
  item?: number | null
  filter?: string
}

/** The host's `outcome` of a `ToolQuestion`. */
export interface ToolAnswer {
  session: SessionInfo
  plan: string
  outcome?: unknown
  mode?: string | null
}

/** What the model may pass. `plugin/web.js` describes the same fields to it. */
export interface ToolArguments {
  action: "diff" | "list" | "preview" | "restore" | "undo"
  turn?: number | null
  side?: "end" | "start"
  paths?: Array<string> | null
  planId?: string | null
  path?: string | null
  undoId?: string | null
}

/** A tool call as the plugin describes it, with only those arguments that name a path or a command. */
export interface ToolCall {
  id: string
  name: string
  arguments?: Record<string, unknown>
}

/** A tool has finished, or has begun to wait for the user. */
export interface ToolEnd {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  call: ToolCall
}

/** The tool wants to apply `plan`, so the plugin must ask the user for approval. */
export interface ToolQuestion {
  plan: string
  question: string
  translations: Record<string, string>
}

/** A tool is about to run, or to go on after waiting for the user. The plugin holds it until the reply. */
export interface ToolStart {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  call: ToolCall
  seq?: number | null
}

/** The tool's result, for the model. */
export interface ToolText {
  text: string
}

/** The model has called `workspace_checkpoint`. The host passes the arguments on unchecked. */
export interface ToolUse {
  session: SessionInfo
  arguments?: unknown
  mode?: string | null
}

/** The turn is over, for this kind of `reason`. */
export interface TurnEnd {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  reason?: string | null
}

/** One turn of a conversation. */
export interface TurnJson {
  turn: number | null
  prompt: string
  startId: string
  endId: string | null
  late: boolean
  recovered: boolean
  unclosed: boolean
  undoId: string | null
  fileCount: number
  files: Array<FileJson>
  notes: Array<string>
  notice: string | null
  canRevert: boolean
}

/** The reply to the end of a turn. */
export interface TurnRecorded {
  complete: boolean
}

/** The row under one turn. */
export interface TurnRow {
  turn: number
  place: string
  folder: string
  ended: boolean
  summary: string
  warnings: Array<string>
  notices: Array<string>
  canReview: boolean
  canRevert: boolean
  firstFiles: Array<string>
  operations: Array<RowOperation>
  lastOperation: number
}

/** The host has begun a turn, with the event that has the number `seq` in the session's log. */
export interface TurnStart {
  session: SessionInfo
  happenedAt?: number | null
  sentAt?: number | null
  turn: number
  seq: number
  time?: number | null
}

/** The turns, oldest first, and what is wrong with recording, if anything. */
export interface TurnsReply {
  turns: Array<TurnJson>
  problem: string | null
  truncated: boolean
}

/** Asks for a conversation's turns, or for one of them. */
export interface TurnsRequest {
  sessionId: string
  turn?: number | null
  files?: boolean
}

/** Takes back the restore that gave this id. */
export interface UndoRequest {
  undoId: string
}

/** Asks how a dialog looks with these choices. */
export interface ViewRequest {
  dialogId: string
  choices?: Array<Choice>
  conflicts?: "leave" | "markers" | null
  filter?: string
  page?: number
}

/** A comment. If it is about a line of the file that is shown, `old` or `new` is that line's number. */
export interface WaitingComment {
  number: number
  place: string
  text: string
  old: number | null
  new: number | null
}

/** The reply to `Hello`. */
export interface Welcome {
  timeoutMs: number
  source: string
}
