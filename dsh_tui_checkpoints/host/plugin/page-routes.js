// The method of each route. `web.js` registers them from this table, and the page calls them by it.

/** @import { Routes } from './protocol.js' */

/** @type {{ [Name in keyof Routes]: Routes[Name]['method'] }} */
export const ROUTES = {
  turns: 'GET',
  notice: 'GET',
  plan: 'POST',
  diff: 'GET',
  restore: 'POST',
  undo: 'POST',
  'page.rows': 'POST',
  'page.open': 'POST',
  'page.view': 'POST',
  'page.diff': 'POST',
  'page.apply': 'POST',
  'page.openUndo': 'POST',
  'review.view': 'POST',
  'review.keep': 'POST',
  'review.takeBack': 'POST',
  'review.reject': 'POST',
  'review.comment': 'POST',
  'review.editComment': 'POST',
  'review.draft': 'POST',
  'review.handedOver': 'POST',
}
